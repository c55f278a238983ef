/* A sample without frames gets the stack that its writer meant, or [lost], and never another. */
#include "tests/unit/collector/scene.h"

#include "preload/control/quantity.h"

enum { FIRST = 0x1000, SECOND = 0x2000, THIRD = 0x3000 };

static uint32_t stacks_sent[LANE_COUNT];

/* Returns its header in the ring. A `code` of 0 repeats the lane's last stack. */
static uint64_t *write_sample(uint32_t lane, uint64_t code) {
    union {
        struct sample_record sample;
        uint64_t words[sizeof(struct sample_record) / 8 + 1];
    } record = {.sample = {.amount = 1}};
    stacks_sent[lane] += code != 0;
    record.sample.event.flags = lane << EVENT_LANE_SHIFT |
                                stacks_sent[lane] << EVENT_STACK_NUMBER_SHIFT |
                                (code ? 0 : EVENT_SAME_STACK);
    record.words[ARRAY_SIZE(record.words) - 1] = code;
    struct ring *ring = &host->slot->ring;
    uint64_t *header = &ring->words[ring->head % RING_WORDS];
    ring_write(ring, RECORD_CPU, &record, code ? sizeof record : sizeof record.sample, 0);
    return header;
}

static void repeat(uint32_t lane) {
    write_sample(lane, 0);
}

static void assert_counts(double first, double second, double third, double lost) {
    const struct table *sums = window_sums(SOURCE_CPU);
    assert_close(under(sums, FIRST, COLUMN_COUNT), first);
    assert_close(under(sums, SECOND, COLUMN_COUNT), second);
    assert_close(under(sums, THIRD, COLUMN_COUNT), third);
    assert_close(under(sums, STAND_IN_LOST, COLUMN_COUNT), lost);
}

static void each_lane_repeats_its_own_last_stack(void **state) {
    (void)state;
    write_sample(1, FIRST);
    write_sample(LANE_COUNT - 1, SECOND);
    repeat(1);
    write_sample(1, THIRD);
    repeat(LANE_COUNT - 1);
    repeat(LANE_COUNT - 1);
    repeat(1);
    repeat(2);
    assert_true(intake_drain(host, false));
    assert_counts(2, 3, 2, 1);
}

static void a_lane_keeps_its_stack_from_one_window_to_the_next(void **state) {
    (void)state;
    write_sample(1, FIRST);
    intake_drain(host, false);
    sums_clear(window_sums(SOURCE_CPU));
    sums_clear(&host->totals->sums[SOURCE_CPU]);
    write_sample(2, SECOND);
    repeat(1);
    intake_drain(host, false);
    assert_counts(1, 1, 0, 0);
}

/* Returns the header of the stack that is to go missing from lane 1. */
static uint64_t *write_two_lanes(void) {
    write_sample(1, FIRST);
    write_sample(2, THIRD);
    intake_drain(host, false);
    return write_sample(1, SECOND);
}

static void assert_only_lane_1_is_lost(bool is_final) {
    repeat(1);
    repeat(2);
    assert_true(intake_drain(host, is_final));
    assert_counts(1, 0, 2, 1);
}

static void a_stack_is_skipped_as_the_host_ends(void **state) {
    (void)state;
    *write_two_lanes() = 0;
    assert_only_lane_1_is_lost(true);
}

static void a_stack_is_skipped_after_a_long_wait(void **state) {
    (void)state;
    *write_two_lanes() = 0;
    assert_false(intake_drain(host, false));
    host->stalled_since_ns = -60 * SECOND_NS;
    assert_only_lane_1_is_lost(false);
}

static void a_stack_has_its_type_overwritten(void **state) {
    (void)state;
    *write_two_lanes() |= UINT8_MAX;
    assert_only_lane_1_is_lost(false);
}

static void a_stack_goes_with_a_mended_head(void **state) {
    (void)state;
    write_two_lanes();
    host->slot->ring.head += 2 * (uint64_t)RING_WORDS;
    intake_drain(host, false);
    assert_only_lane_1_is_lost(false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(each_lane_repeats_its_own_last_stack),
        SCENE(a_lane_keeps_its_stack_from_one_window_to_the_next),
        SCENE(a_stack_is_skipped_as_the_host_ends),
        SCENE(a_stack_is_skipped_after_a_long_wait),
        SCENE(a_stack_has_its_type_overwritten),
        SCENE(a_stack_goes_with_a_mended_head),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
