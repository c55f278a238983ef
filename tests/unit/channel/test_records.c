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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_agree_with_libm),
        cmocka_unit_test(exact_and_empty_allocations_stand_for_themselves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
