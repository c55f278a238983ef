#include "tests/unit/control/checks.h"

#include "preload/control/settings.h"

static struct settings settings;
static struct problem problem;
static char complaints[2048];

static void complain(const char *line) {
    size_t used = strlen(complaints);
    snprintf(complaints + used, sizeof complaints - used, "%s\n", line);
}

#define LOAD(...) settings_load(&settings, (char *[]){__VA_ARGS__, NULL}, complain)

static bool set(const char *name, const char *value) {
    return setting_assign(setting_find(name, &problem), &settings, value, &problem);
}

static const char *get(const char *name) {
    static char text[SETTING_TEXT_SIZE];
    return setting_format(setting_find(name, &problem), &settings, text);
}

static void every_default_is_accepted_and_shown_as_written(void **state) {
    (void)state;
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        assert_true(set(setting->name, " "));
        assert_string_equal(get(setting->name), setting->default_text);
    }
}

static void a_name_has_several_spellings(void **state) {
    (void)state;
    const char *spellings[] = {"cpu_hz", "CPU_HZ", "LIBPROF_CPU_HZ", "cpu-hz"};
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        assert_string_equal(setting_find(spellings[i], &problem)->name, "cpu_hz");
    assert_null(setting_find("heap_rat", &problem));
    assert_contains(problem.text, "did you mean heap_rate?");
}

static void ranges_include_their_ends_and_a_refusal_changes_nothing(void **state) {
    (void)state;
    static const struct {
        const char *name, *last_good, *first_bad;
    } cases[] = {
        {"cpu_hz", "20000", "20001"},        {"max_depth", "1", "0"},
        {"max_depth", "4096", "4097"},       {"interval", "10ms", "9999us"},
        {"heap_rate", "16G", "17179869185"}, {"cpu_timer", "perf", "1"},
        {"labels", "a=b", "pid=1"},          {"profiles", "heap", "cpu,nothing"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_true(set(cases[i].name, cases[i].last_good));
        assert_false(set(cases[i].name, cases[i].first_bad));
        assert_string_equal(get(cases[i].name), cases[i].last_good);
    }
}

static void a_long_value_is_refused_and_not_cut(void **state) {
    (void)state;
    char text[2 * PATH_MAX];
    snprintf(text, sizeof text, "a=b%*s", LABELS_TEXT_SIZE + 9, ",c=d");
    assert_false(set("labels", text));
    snprintf(text, sizeof text, "5%*s", LABELS_TEXT_SIZE + 9, "junk");
    assert_false(set("cpu_hz", text));
    snprintf(text, sizeof text, "%0*d", PATH_MAX, 0);
    assert_false(set("dir", text));
    assert_true(set("dir", text + 1));
}

static void the_environment_gets_one_line_for_each_mistake(void **state) {
    (void)state;
    LOAD("PATH=/bin", "LIBPROF_TREE=1", "LIBPROF_CHILDREN=No\r", "LIBPROF_START=MANUAL",
         "LIBPROF_KEEP=", "LIBPROF_MAX_DEPTH=deep", "LIBPROF_CPUHZ=5", "LIBPROF_NO_VALUE");
    assert_int_equal(settings.children, 0);
    assert_int_equal(settings.start_ns, START_MANUAL);
    assert_int_equal(settings.max_depth, 256);
    assert_int_equal(settings.cpu_hz, CPU_HZ_AUTO);
    assert_string_equal(complaints,
                        "LIBPROF_MAX_DEPTH=deep: expected a number from 1 to 4096 (using 256)\n"
                        "unknown setting 'LIBPROF_CPUHZ'; did you mean LIBPROF_CPU_HZ?\n");
}

static void only_selects_by_glob(void **state) {
    (void)state;
    LOAD("LIBPROF_ONLY=cc1*, ld");
    assert_true(settings_select_program(&settings, "cc1plus"));
    assert_true(settings_select_program(&settings, "ld"));
    assert_false(settings_select_program(&settings, "ldd"));
    LOAD("LIBPROF_ONLY=ALL");
    assert_true(settings_select_program(&settings, "ldd"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_is_accepted_and_shown_as_written),
        cmocka_unit_test(a_name_has_several_spellings),
        cmocka_unit_test(ranges_include_their_ends_and_a_refusal_changes_nothing),
        cmocka_unit_test(a_long_value_is_refused_and_not_cut),
        cmocka_unit_test(the_environment_gets_one_line_for_each_mistake),
        cmocka_unit_test(only_selects_by_glob),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
