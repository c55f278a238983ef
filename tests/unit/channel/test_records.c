#include "tests/unit/control/checks.h"

#include "preload/channel/records.h"

static void weights_agree_with_libm(void **state) {
    (void)state;
    for (uint64_t rate = 2; rate < UINT64_MAX / 4; rate = rate * 3 + 1)
        for (uint64_t size = 1; size < UINT64_MAX / 2; size += size / 2 + 1)
            assert_close(allocation_weight(size, rate), -1 / expm1(-(double)size / (double)rate));
}

static void exact_and_empty_allocations_stand_for_themselves(void **state) {
    (void)state;
    assert_close(allocation_weight(1, 1), 1);
    assert_close(allocation_weight(1, 0), 1);
    assert_close(allocation_weight(0, 4096), 1);
}

/* Of a second's samples, the first of which falls at the start of a tick that lasts 30 us. */
static double share_dropped(int64_t hz, int64_t tick_hz) {
    int64_t second_ns = 1000000000, period_ns = perf_period_ns(second_ns / hz), dropped = 0;
    for (int64_t i = 0; i < hz; i++)
        dropped += i * period_ns % (second_ns / tick_hz) < 30000;
    return (double)dropped / (double)hz;
}

static void perf_samples_do_not_keep_step_with_the_tick(void **state) {
    (void)state;
    const int64_t rates[] = {100, 250, 500, 1000, 2000, 2500, 5000, 10000, 20000};
    const int64_t tick_rates[] = {100, 250, 300, 1000};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++)
        for (size_t j = 0; j < sizeof tick_rates / sizeof *tick_rates; j++)
            assert_true(share_dropped(rates[i], tick_rates[j]) <=
                        30e-6 * (double)tick_rates[j] + 0.015);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_agree_with_libm),
        cmocka_unit_test(exact_and_empty_allocations_stand_for_themselves),
        cmocka_unit_test(perf_samples_do_not_keep_step_with_the_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
