#include "tests/unit/control/checks.h"

#include "preload/control/function_list.h"

static struct function_list list;
static struct problem problem;

static void names_are_trimmed_and_keep_the_commas_of_templates(void **state) {
    (void)state;
    assert_true(
        function_list_parse(" tick ,, Map<int, long>::find,tick,a.so+0x10", 3, &list, &problem));
    assert_int_equal(list.count, 3);
    assert_string_equal(list.names[0], "tick");
    assert_string_equal(list.names[1], "Map<int, long>::find");
    assert_string_equal(list.names[2], "a.so+0x10");
}

static void too_many_names_and_too_long_ones_are_refused(void **state) {
    (void)state;
    assert_false(function_list_parse("tick,tock", 1, &list, &problem));
    assert_contains(problem.text, "at most 1 function may");
    char name[FUNCTION_NAME_SIZE + 1] = "";
    memset(name, 'f', FUNCTION_NAME_SIZE);
    assert_false(function_list_parse(name, 1, &list, &problem));
    assert_true(function_list_parse(name + 1, 1, &list, &problem));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_trimmed_and_keep_the_commas_of_templates),
        cmocka_unit_test(too_many_names_and_too_long_ones_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
