/* A thread computes through many looks, and then sleeps. Only the sleep is blocked time. */
#include "tests/unit/control/checks.h"

#include "preload/collector/base/task.h"
#include "preload/collector/counts/blocked_time.h"

#include <unistd.h>

enum { LOOKS = 20, TICK = 4, SLEEP = 150 };

static int64_t blocked_after_computing(double stolen_per_look, double lag, double last_lag) {
    struct blocked_time time = {0};
    blocked_time_add(&time, lag, TICK);
    for (int look = 1; look <= LOOKS; look++) {
        double new_lag = look == LOOKS ? last_lag : look % TICK;
        blocked_time_doubt(&time, stolen_per_look + new_lag - lag);
        lag = new_lag;
    }
    blocked_time_add(&time, SLEEP - lag, TICK);
    return blocked_time_take(&time);
}

static void lagging_clocks_change_nothing(void **state) {
    (void)state;
    for (int first_lag = 0; first_lag <= TICK; first_lag++)
        for (int lag = 0; lag <= TICK; lag++)
            assert_int_equal(blocked_after_computing(0, first_lag, lag), SLEEP);
}

static void stolen_time_adds_at_most_a_tick(void **state) {
    (void)state;
    for (int lag = 0; lag <= TICK; lag++)
        assert_in_range(blocked_after_computing(3, 0, lag), SLEEP, SLEEP + TICK);
}

static void waits_that_no_look_saw_go_to_the_next_one_seen_up_to_a_limit(void **state) {
    (void)state;
    struct blocked_time time = {0};
    for (int look = 0; look < LOOKS; look++) {
        blocked_time_add(&time, 2, TICK);
        blocked_time_limit(&time, 10);
    }
    blocked_time_add(&time, SLEEP, TICK);
    assert_int_equal(blocked_time_take(&time), SLEEP + 10);
    assert_int_equal(blocked_time_take(&time), 0);
}

static void too_much_charged_is_taken_off_the_next_wait(void **state) {
    (void)state;
    struct blocked_time time = {0};
    blocked_time_add(&time, -3, TICK);
    assert_int_equal(blocked_time_take(&time), 0);
    blocked_time_add(&time, SLEEP, TICK);
    assert_int_equal(blocked_time_take(&time), SLEEP - 3);
}

static void a_sleep_counts_as_a_waking(void **state) {
    (void)state;
    struct task self = {getpid(), gettid()};
    uint64_t before = task_read_wakings(self);
    assert_true(before > 0);
    for (int i = 0; i < 3; i++)
        usleep(10000);
    assert_true(task_read_wakings(self) > before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lagging_clocks_change_nothing),
        cmocka_unit_test(stolen_time_adds_at_most_a_tick),
        cmocka_unit_test(waits_that_no_look_saw_go_to_the_next_one_seen_up_to_a_limit),
        cmocka_unit_test(too_much_charged_is_taken_off_the_next_wait),
        cmocka_unit_test(a_sleep_counts_as_a_waking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
