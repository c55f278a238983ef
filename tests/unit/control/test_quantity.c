#include "tests/unit/control/checks.h"

#include "preload/control/quantity.h"

static void units_and_fractions_are_exact(void **state) {
    (void)state;
    static const struct {
        enum quantity quantity;
        const char *text;
        int64_t value;
        const char *printed;
    } cases[] = {
        {QUANTITY_COUNT, "9223372036854775807", INT64_MAX, "9223372036854775807"},
        {QUANTITY_BYTES, "0K", 0, "0"},
        {QUANTITY_BYTES, "1025b", 1025, "1025"},
        {QUANTITY_BYTES, "512 kib", 512 << 10, "512K"},
        {QUANTITY_BYTES, "1.5GB", 3 << 29, "1536M"},
        {QUANTITY_NANOSECONDS, "90", 90 * SECOND_NS, "90s"},
        {QUANTITY_NANOSECONDS, ".1", 100 * MILLISECOND_NS, "100ms"},
        {QUANTITY_NANOSECONDS, "120 m", 7200 * SECOND_NS, "2h"},
        {QUANTITY_NANOSECONDS, "1.001US", 1001, "1001ns"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int64_t value = -1;
        char text[QUANTITY_TEXT_SIZE];
        assert_true(quantity_parse(cases[i].quantity, cases[i].text, &value));
        assert_int_equal(value, cases[i].value);
        assert_string_equal(quantity_format(cases[i].quantity, value, text), cases[i].printed);
    }
}

static void nonsense_overflow_and_rounding_to_zero_are_refused(void **state) {
    (void)state;
    static const char *const texts[] = {"",
                                        ".",
                                        "-1",
                                        "1.2.3",
                                        "1e3",
                                        "0x10",
                                        "K",
                                        "1 1",
                                        "1Ks",
                                        "9223372036854775808",
                                        "99999999999999999999999999999999999999999",
                                        "9999999999G",
                                        "9999999h",
                                        "0.1B",
                                        "0.1ns"};
    int64_t value = 7;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        for (enum quantity quantity = 0; quantity <= QUANTITY_NANOSECONDS; quantity++)
            assert_false(quantity_parse(quantity, texts[i], &value));
    assert_false(quantity_parse(QUANTITY_COUNT, "1.0", &value));
    assert_false(quantity_parse(QUANTITY_COUNT, "1K", &value));
    assert_int_equal(value, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_and_fractions_are_exact),
        cmocka_unit_test(nonsense_overflow_and_rounding_to_zero_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
