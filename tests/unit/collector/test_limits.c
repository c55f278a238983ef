/* Past a table's limit, or the ring's, samples go to [lost] and totals stay true. */
#include "tests/unit/collector/scene.h"

#include "preload/control/quantity.h"

enum { CODE = 0x1000, PLENTY = 1 << 20 };

static void give_stacks(uint64_t count) {
    for (uint64_t i = 0; i < count; i++)
        give_sample(RECORD_CPU, (struct event){0}, 10, CODE + i);
}

static void assert_lost(const struct table *sums, double lost, double total) {
    assert_close(under(sums, STAND_IN_LOST, COLUMN_COUNT), lost);
    assert_close(sums_total(sums, COLUMN_COUNT), total);
    assert_close(sums_total(sums, COLUMN_AMOUNT), 10 * total);
}

static void stacks_have_a_limit_and_give_their_room_back(void **state) {
    (void)state;
    most_stack_bytes = 20 * (sizeof(struct stack) + sizeof(place));
    for (int round = 0; round < 2; round++) {
        give_stacks(100);
        give_stacks(20);
        assert_lost(window_sums(SOURCE_CPU), 80, 120);
        sums_clear(window_sums(SOURCE_CPU));
    }
    most_stack_bytes = PLENTY;
}

static void a_table_of_sums_has_a_limit(void **state) {
    (void)state;
    most_sums_in_table = 20;
    give_stacks(100);
    give_stacks(20);
    assert_lost(window_sums(SOURCE_CPU), 80, 120);
    most_sums_in_table = PLENTY;
}

static void all_sums_together_have_a_limit_and_give_their_room_back(void **state) {
    (void)state;
    most_sums = 130;
    host->totals->next->sources = 1u << SOURCE_CPU;
    give_stacks(100);
    for (int round = 0; round < 2; round++) {
        struct table copy = sums_copy(window_sums(SOURCE_CPU));
        assert_lost(&copy, 70, 100);
        sums_clear(&copy);
    }
    most_sums = PLENTY;
}

static void totals_do_not_grow_with_threads(void **state) {
    (void)state;
    for (uint32_t tid = 1; tid <= 100; tid++)
        give_sample(RECORD_ALLOCATION, (struct event){.address = 16, .tid = tid}, 10, CODE);
    assert_int_equal(table_count(window_sums(SOURCE_HEAP)), 100);
    assert_int_equal(table_count(&host->totals->sums[SOURCE_HEAP]), 1);
    assert_lost(&host->totals->sums[SOURCE_HEAP], 0, 100);
}

static void thread_names_have_a_limit(void **state) {
    (void)state;
    char name[THREAD_NAME_SIZE] = "";
    for (int i = 0; i <= MOST_THREAD_NAMES; i++) {
        snprintf(name, sizeof name, "%d", i);
        assert_string_equal(thread_name_intern(name), i < MOST_THREAD_NAMES ? name : "[other]");
    }
    assert_string_equal(thread_name_intern((char[THREAD_NAME_SIZE]){"7"}), "7");
}

static void what_the_ring_had_no_room_for_is_counted_once(void **state) {
    (void)state;
    give_stacks(5);
    host->slot->losses[LOSS_CPU_SAMPLES] = 3;
    host->slot->losses[LOSS_CPU_NS] = 30;
    intake_drain(host, false);
    host->slot->losses[LOSS_CPU_NS] = 1; /* A stray write. */
    intake_drain(host, false);
    assert_lost(window_sums(SOURCE_CPU), 3, 8);
    assert_int_equal(host->totals->next->lost_records[SOURCE_CPU], 3);
}

static void an_abandoned_record_leaves_no_wait_open_for_ever(void **state) {
    (void)state;
    struct wait_record wait = {{.address = 16}, .began_ns = 1, .weight = 1};
    struct ring *ring = &host->slot->ring;
    ring_write(ring, RECORD_WAIT_BEGIN, &wait, sizeof wait, 0);
    ring->head += 1 + sizeof wait / 8;
    assert_false(intake_drain(host, false));
    assert_int_equal(table_count(&host->contention.locks), 1);

    host->stalled_since_ns = -60 * SECOND_NS;
    assert_false(intake_drain(host, false)); /* The host may only be stopped. */
    ring_write(ring, RECORD_FREE, &wait.event, sizeof wait.event, 0);
    assert_true(intake_drain(host, false));
    assert_int_equal(table_count(&host->contention.locks), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(stacks_have_a_limit_and_give_their_room_back),
        SCENE(a_table_of_sums_has_a_limit),
        SCENE(all_sums_together_have_a_limit_and_give_their_room_back),
        SCENE(totals_do_not_grow_with_threads),
        SCENE(thread_names_have_a_limit),
        SCENE(what_the_ring_had_no_room_for_is_counted_once),
        SCENE(an_abandoned_record_leaves_no_wait_open_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
