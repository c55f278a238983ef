#include "tests/unit/collector/scene.h"

enum { CODE_A = 0xa00, CODE_B = 0xb00 };

static void allocate(uint64_t block, uint64_t size, uint64_t code) {
    give_sample(RECORD_ALLOCATION, (struct event){.address = block}, size, code);
}

static double live_bytes(const struct host *owner, uint64_t code) {
    struct table sums = NO_SUMS;
    live_heap_add_to(&owner->heap, &sums, COLUMN_LIVE_COUNT, host->totals->next);
    double bytes = under(&sums, code, COLUMN_LIVE_AMOUNT);
    sums_clear(&sums);
    return bytes;
}

static struct host *fork_host(void) {
    give(RECORD_FORK, &(struct fork_record){.slot = 1}, sizeof(struct fork_record));
    return host->next;
}

static void a_free_ends_its_own_block(void **state) {
    (void)state;
    allocate(16, 100, CODE_A);
    allocate(32, 20, CODE_A);
    give_event(RECORD_FREE, (struct event){.address = 16});
    give_event(RECORD_FREE, (struct event){.address = 16});
    give_event(RECORD_FREE, (struct event){.address = 48});
    assert_close(live_bytes(host, CODE_A), 20);
    assert_close(under(window_sums(SOURCE_HEAP), CODE_A, COLUMN_AMOUNT), 120);
}

static void a_reused_address_stands_in_for_a_lost_free(void **state) {
    (void)state;
    allocate(16, 100, CODE_A);
    allocate(16, 7, CODE_B);
    assert_close(live_bytes(host, CODE_A), 0);
    assert_close(live_bytes(host, CODE_B), 7);
}

static void a_failed_realloc_brings_back_that_threads_block(void **state) {
    (void)state;
    allocate(16, 100, CODE_A);
    give_event(RECORD_FREE, (struct event){0, 16, 1, EVENT_MOVING});
    give_event(RECORD_UNFREE, (struct event){0, 16, 2, 0});
    give_event(RECORD_UNFREE, (struct event){0, 32, 1, 0});
    assert_close(live_bytes(host, CODE_A), 0);
    give_event(RECORD_UNFREE, (struct event){0, 16, 1, 0});
    assert_close(live_bytes(host, CODE_A), 100);
}

static void threads_that_are_gone_leave_few_moving_blocks(void **state) {
    (void)state;
    for (uint32_t tid = 1; tid < 3 * MOST_MOVING_BLOCKS; tid++) {
        allocate(16, 1, CODE_A);
        give_event(RECORD_FREE, (struct event){0, 16, tid, EVENT_MOVING});
        assert_in_range(table_count(&host->heap.moving), 1, MOST_MOVING_BLOCKS);
    }
}

static void a_child_has_its_parents_blocks_and_none_of_its_counts(void **state) {
    (void)state;
    allocate(16, 100, CODE_A);
    const struct host *child = fork_host();
    give_event(RECORD_FREE, (struct event){.address = 16});
    assert_close(live_bytes(child, CODE_A), 100);
    assert_int_equal(table_count(&child->totals->sums[SOURCE_HEAP]), 0);
}

static void blocks_past_the_limit_are_counted_and_said_to_be_untracked(void **state) {
    (void)state;
    most_live_blocks = 10;
    for (uint64_t block = 1; block <= 7; block++)
        allocate(block, 1, CODE_A);
    struct host *child = fork_host();
    assert_close(live_bytes(child, CODE_A), 3);
    assert_int_equal(child->untracked_blocks, 4);

    allocate(8, 1, CODE_A);
    allocate(7, 1, CODE_B);
    assert_int_equal(host->untracked_blocks, 1);
    assert_close(sums_total(window_sums(SOURCE_HEAP), COLUMN_AMOUNT), 9);

    host_destroy(child);
    give_event(RECORD_FREE, (struct event){.address = 1});
    for (uint64_t block = 11; block <= 20; block++)
        allocate(block, 1, CODE_B);
    assert_close(live_bytes(host, CODE_B), 1 + 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(a_free_ends_its_own_block),
        SCENE(a_reused_address_stands_in_for_a_lost_free),
        SCENE(a_failed_realloc_brings_back_that_threads_block),
        SCENE(threads_that_are_gone_leave_few_moving_blocks),
        SCENE(a_child_has_its_parents_blocks_and_none_of_its_counts),
        SCENE(blocks_past_the_limit_are_counted_and_said_to_be_untracked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
