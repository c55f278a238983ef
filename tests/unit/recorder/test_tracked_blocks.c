#include "tests/unit/control/checks.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/tracked_blocks.h"

#include <pthread.h>
#include <sys/mman.h>

static bool memory_is_refused;

void *map_memory(size_t size) {
    return memory_is_refused
               ? NULL
               : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void unmap_memory(void *memory, size_t size) {
    munmap(memory, size);
}

static const void *block(uint64_t number) {
    return (const void *)(0x55000000 + BYTES_PER_FILTER_ENTRY * number);
}

static void a_block_is_tracked_once_however_often_it_is_added(void **state) {
    (void)state;
    assert_true(tracked_blocks_add(block(1)));
    assert_true(tracked_blocks_add(block(1)));
    assert_true(block_may_be_tracked(block(1)));
    assert_false(tracked_blocks_remove(block(1 + BLOCK_FILTER_SIZE)));
    assert_true(tracked_blocks_remove(block(1)));
    assert_false(block_may_be_tracked(block(1)));
    assert_false(tracked_blocks_remove(block(1)));
    assert_false(tracked_blocks_remove(NULL));
}

/* Before any test that makes the table grow. */
static void without_memory_a_block_is_refused_and_the_rest_stay(void **state) {
    (void)state;
    memory_is_refused = true;
    uint64_t count = 0;
    while (tracked_blocks_add(block(count)))
        count++;
    memory_is_refused = false;
    assert_in_range(count, 1000, 4096);
    assert_false(block_may_be_tracked(block(count)));
    while (count--)
        assert_true(tracked_blocks_remove(block(count)));
}

enum { THREADS = 4, BLOCKS_EACH = 50000 };

static void *add_and_remove(void *first) {
    uintptr_t mistakes = 0;
    for (uint64_t i = (uintptr_t)first; i < THREADS * BLOCKS_EACH; i += THREADS)
        mistakes += !tracked_blocks_add(block(i));
    for (uint64_t i = (uintptr_t)first; i < THREADS * BLOCKS_EACH; i += THREADS)
        mistakes += !block_may_be_tracked(block(i)) || !tracked_blocks_remove(block(i));
    return (void *)mistakes;
}

static void threads_grow_the_table_together(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_and_remove, (void *)i), 0);
    for (int i = 0; i < THREADS; i++) {
        void *mistakes;
        pthread_join(threads[i], &mistakes);
        assert_null(mistakes);
    }
    for (uint64_t i = 0; i < BLOCK_FILTER_SIZE; i++)
        assert_false(block_may_be_tracked(block(i)));
}

static void an_overfull_filter_entry_never_hides_a_block(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 600; i++)
        assert_true(tracked_blocks_add(block(i * BLOCK_FILTER_SIZE)));
    for (uint64_t i = 0; i < 600; i++) {
        assert_true(block_may_be_tracked(block(i * BLOCK_FILTER_SIZE)));
        assert_true(tracked_blocks_remove(block(i * BLOCK_FILTER_SIZE)));
    }
}

/* Their tags are summed, and must come apart again in any order. */
static void blocks_that_share_a_filter_entry_are_each_found(void **state) {
    (void)state;
    enum { MOST_SHARING = 6 };
    for (uint64_t entry = 1; entry < 1000; entry++) {
        uint64_t count = 1 + entry % MOST_SHARING, first = entry / MOST_SHARING;
        for (uint64_t i = 0; i < count; i++)
            assert_true(tracked_blocks_add(block(entry + i * BLOCK_FILTER_SIZE)));
        for (uint64_t i = 0; i < count; i++) {
            const void *next = block(entry + (first + i) % count * BLOCK_FILTER_SIZE);
            assert_true(block_may_be_tracked(next));
            assert_false(tracked_blocks_remove(block(entry + (count + i) * BLOCK_FILTER_SIZE)));
            assert_true(tracked_blocks_remove(next));
        }
        assert_false(block_may_be_tracked(block(entry)));
    }
}

/* As heap_rate=1 leaves it: free must be cheap again afterwards. */
static void a_densely_tracked_heap_leaves_the_filter_clear(void **state) {
    (void)state;
    const char *first = block(2000), *end = block(2100);
    for (const char *at = first; at < end; at += 8)
        assert_true(tracked_blocks_add(at));
    for (const char *at = first; at < end; at += 8)
        assert_true(tracked_blocks_remove(at));
    for (const char *at = first; at < end; at += 8)
        assert_false(block_may_be_tracked(at));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_is_tracked_once_however_often_it_is_added),
        cmocka_unit_test(without_memory_a_block_is_refused_and_the_rest_stay),
        cmocka_unit_test(threads_grow_the_table_together),
        cmocka_unit_test(an_overfull_filter_entry_never_hides_a_block),
        cmocka_unit_test(blocks_that_share_a_filter_entry_are_each_found),
        cmocka_unit_test(a_densely_tracked_heap_leaves_the_filter_clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
