#include "tests/unit/collector/scene.h"

#include "preload/collector/output/tree_totals.h"

enum { CODE = 0x1000, ENDINGS = 10000 };

static size_t snapshots_seen;
static double stacked_bytes, lost_bytes, live_bytes;

static void add_up(const struct batch *batch) {
    for (const struct snapshot *seen = batch->snapshots; seen; seen = seen->next) {
        snapshots_seen++;
        stacked_bytes += under(&seen->sums, CODE, COLUMN_AMOUNT);
        lost_bytes += under(&seen->sums, STAND_IN_LOST, COLUMN_AMOUNT);
        live_bytes += sums_total(&seen->sums, COLUMN_LIVE_AMOUNT);
    }
}

static void a_stalled_writer_costs_stacks_but_neither_weight_nor_memory(void **state) {
    (void)state;
    fake_writer_sees = add_up;
    for (int i = 0; i < ENDINGS; i++) {
        give_sample(RECORD_ALLOCATION, (struct event){.tid = 1, .address = 16}, 100, CODE);
        tree_totals_end_host(host);
    }
    struct batch *fetch = batch_create("", 0, 1u << KIND_HEAP);
    tree_totals_gather(fetch);
    writer_submit(fetch);
    assert_in_range(snapshots_seen, 4096, 4200);
    assert_int_equal(stacked_bytes + lost_bytes, 100 * ENDINGS);
    assert_int_equal(stacked_bytes, 100 * (snapshots_seen - 1));
    assert_int_equal(live_bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(a_stalled_writer_costs_stacks_but_neither_weight_nor_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
