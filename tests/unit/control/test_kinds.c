#include "tests/unit/control/checks.h"

#include "preload/control/kinds.h"

static struct problem problem;

static void every_set_survives_its_text(void **state) {
    (void)state;
    for (kind_set kinds = 1; kinds < 1u << KIND_COUNT; kinds++) {
        char text[KINDS_TEXT_SIZE];
        kind_set parsed = 0;
        assert_true(kinds_parse(kinds_format(kinds, text), &parsed, &problem));
        assert_int_equal(parsed, kinds);
    }
}

static void case_and_separators_are_free(void **state) {
    (void)state;
    kind_set kinds;
    assert_true(kinds_parse(" Mutex,,\tCPU cpu,", &kinds, &problem));
    assert_int_equal(kinds, 1u << KIND_CPU | 1u << KIND_MUTEX);
    assert_true(kinds_need(kinds, SOURCE_MUTEX));
    assert_false(kinds_need(kinds, SOURCE_HEAP));
}

static void all_has_one_view_of_the_heap(void **state) {
    (void)state;
    kind_set kinds;
    assert_true(kinds_parse("all", &kinds, &problem));
    assert_true(kinds_have(kinds, KIND_HEAP));
    assert_false(kinds_have(kinds, KIND_ALLOCS));
}

static void a_mistake_gets_help_and_changes_nothing(void **state) {
    (void)state;
    kind_set kinds = 0;
    assert_false(kinds_parse("cpu,haep", &kinds, &problem));
    assert_contains(problem.text, "did you mean heap?");
    assert_false(kinds_parse("zzzzzz", &kinds, &problem));
    assert_contains(problem.text, "the kinds are cpu,");
    assert_false(kinds_parse(" , ", &kinds, &problem));
    assert_int_equal(kinds, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_set_survives_its_text),
        cmocka_unit_test(case_and_separators_are_free),
        cmocka_unit_test(all_has_one_view_of_the_heap),
        cmocka_unit_test(a_mistake_gets_help_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
