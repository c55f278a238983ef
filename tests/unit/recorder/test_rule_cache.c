#include "tests/unit/control/checks.h"

#include "preload/unwind/rule_cache.h"

#define CODE UINT64_C(0x7f1234567000)

static struct rule_cache cache;

static unwind_rule rule_for(uint64_t address) {
    return rule_make(RULE_FROM_SP, address % 1000 * 8, 16);
}

static uint64_t next_in_same_set(uint64_t address) {
    size_t set = rule_cache_set(address);
    while (rule_cache_set(++address) != set)
        continue;
    return address;
}

static void offsets_fit_or_make_the_rule_complex(void **state) {
    (void)state;
    const uint64_t most_cfa = (8 << RULE_OFFSET_BITS) - 8, most_fp = (8 << RULE_FP_BITS) - 8;
    unwind_rule rule = rule_make(RULE_FROM_FP, most_cfa, most_fp);
    rule_cache_store(&cache, CODE, rule);
    rule = rule_cache_find(&cache, CODE);
    assert_int_equal(rule_kind(rule), RULE_FROM_FP);
    assert_int_equal(rule_cfa_offset(rule), most_cfa);
    assert_int_equal(rule_fp_below_cfa(rule), most_fp);
    assert_int_equal(rule_make(RULE_FROM_SP, most_cfa + 8, 0), RULE_COMPLEX);
    assert_int_equal(rule_make(RULE_FROM_SP, 8, most_fp + 8), RULE_COMPLEX);
    assert_int_equal(rule_make(RULE_FROM_SP, 12, 0), RULE_COMPLEX);
    assert_int_equal(rule_make(RULE_FROM_SP, -8, 0), RULE_COMPLEX);
}

static void no_other_address_gets_the_rule(void **state) {
    (void)state;
    memset(&cache, 0, sizeof cache);
    rule_cache_store(&cache, CODE, RULE_ROOT);
    rule_cache_store(&cache, CODE | UINT64_C(1) << 63, RULE_SIGNAL);
    assert_int_equal(rule_cache_find(&cache, CODE), RULE_ROOT);
    assert_int_equal(rule_cache_find(&cache, 0), RULE_UNKNOWN);
    for (int bit = 0; bit < 64; bit++)
        assert_int_equal(rule_cache_find(&cache, CODE ^ UINT64_C(1) << bit), RULE_UNKNOWN);
}

static void a_full_set_forgets_its_oldest(void **state) {
    (void)state;
    uint64_t address = CODE;
    for (int i = 0; i <= RULE_WAYS; i++, address = next_in_same_set(address))
        rule_cache_store(&cache, address, rule_for(address));
    address = CODE;
    for (int i = 0; i <= RULE_WAYS; i++, address = next_in_same_set(address))
        assert_int_equal(rule_cache_find(&cache, address), i ? rule_for(address) : RULE_UNKNOWN);
}

static void only_the_unloaded_range_is_dropped(void **state) {
    (void)state;
    memset(&cache, 0, sizeof cache);
    for (uint64_t address = CODE; address < CODE + 3000; address++)
        rule_cache_store(&cache, address, rule_for(address));
    rule_cache_drop(&cache, CODE + 1000, CODE + 2000);
    for (uint64_t address = CODE; address < CODE + 3000; address++)
        assert_int_equal(rule_cache_find(&cache, address),
                         (address - CODE) / 1000 == 1 ? RULE_UNKNOWN : rule_for(address));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_fit_or_make_the_rule_complex),
        cmocka_unit_test(no_other_address_gets_the_rule),
        cmocka_unit_test(a_full_set_forgets_its_oldest),
        cmocka_unit_test(only_the_unloaded_range_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
