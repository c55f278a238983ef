#include "tests/unit/control/checks.h"

#include "preload/control/command.h"

static struct problem problem;

static const struct command *parsed(const char *line) {
    static struct command command;
    if (!command_parse(line, &command, &problem))
        fail_msg("%s: %s", line, problem.text);
    return &command;
}

static void assert_refused(const char *line, const char *reason) {
    struct command command;
    assert_false(command_parse(line, &command, &problem));
    assert_contains(problem.text, reason);
}

static void arguments_come_in_any_order_and_spelling(void **state) {
    (void)state;
    const char *lines[] = {"start cpu,heap 1500ms name=a_b", "START Name = 'a b' 1.5 heap , cpu",
                           "\xef\xbb\xbfstart\xc2\xa0 1500 ms\tcpu, heap name=a/b "};
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        const struct command *command = parsed(lines[i]);
        assert_int_equal(command->verb, VERB_START);
        assert_int_equal(command->kinds, 1u << KIND_CPU | 1u << KIND_HEAP);
        assert_int_equal(command->duration_ns, 1500 * MILLISECOND_NS);
        assert_string_equal(command->name, "a_b");
    }
    assert_int_equal(parsed("fetch cpu pid=42")->pid, 42);
}

static void blanks_and_comments_are_nothing(void **state) {
    (void)state;
    assert_int_equal(parsed(" \t")->verb, VERB_NOTHING);
    assert_int_equal(parsed(" # start")->verb, VERB_NOTHING);
}

static void set_takes_the_rest_of_the_line(void **state) {
    (void)state;
    assert_string_equal(parsed("set labels a=b, c=d")->value, "a=b, c=d");
    assert_string_equal(parsed("set cpu-hz=99")->value, "99");
    assert_string_equal(parsed("set cpu_hz \"\"")->value, "");
    assert_string_equal(parsed("set labels '")->value, "'");
    assert_string_equal(parsed("get LIBPROF_KEEP")->setting->name, "keep");
    assert_null(parsed("get")->setting);
}

static void mistakes_are_explained(void **state) {
    (void)state;
    assert_refused("strat", "did you mean start?");
    assert_refused("zzzzzzzz", "`help` lists");
    assert_refused("start 1s 2s", "only one time");
    assert_refused("start 0", "above 0");
    assert_refused("start 99999h", "below 3650 days");
    assert_refused("start -5", "is not a time");
    assert_refused("start name=", "exactly one name");
    assert_refused("start name=a name=b", "exactly one name");
    assert_refused("start pid=1", "unexpected 'pid='");
    assert_refused("stop cpu", "usage: stop");
    assert_refused("dump 5s", "usage: dump");
    assert_refused("fetch cpu pid=me", "needs a number");
    assert_refused("set cpu_hz", "needs a value");
    assert_refused("get cpu_hz 5", "usage: get");
}

static void the_environment_is_given_only_when_asked_for(void **state) {
    (void)state;
    assert_false(parsed("info pid=7")->with_environment);
    assert_true(parsed("INFO pid=7 Env")->with_environment);
    assert_int_equal(parsed("gc pid=7")->pid, 7);
    assert_refused("gc env", "usage: gc");
    assert_refused("info env=1", "usage: info");
}

static void the_longest_line_is_taken_whole(void **state) {
    (void)state;
    char line[LONGEST_LINE + 2];
    snprintf(line, sizeof line, "set labels %0*d", LONGEST_LINE - 11, 0);
    assert_int_equal(strlen(parsed(line)->value), LONGEST_LINE - 11);
    snprintf(line, sizeof line, "set labels %0*d", LONGEST_LINE - 10, 0);
    assert_refused(line, "at most 4096 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_come_in_any_order_and_spelling),
        cmocka_unit_test(blanks_and_comments_are_nothing),
        cmocka_unit_test(set_takes_the_rest_of_the_line),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(the_environment_is_given_only_when_asked_for),
        cmocka_unit_test(the_longest_line_is_taken_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
