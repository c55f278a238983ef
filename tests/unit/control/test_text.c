#include "tests/unit/control/checks.h"

#include "preload/control/text.h"

static void assert_prints(void (*print)(FILE *, const char *), const char *text,
                          const char *expected) {
    char printed[128] = "";
    FILE *out = fmemopen(printed, sizeof printed, "w");
    print(out, text);
    fclose(out);
    assert_string_equal(printed, expected);
}

static void a_terminal_gets_only_text(void **state) {
    (void)state;
    assert_prints(text_print, "né 日本 😀", "né 日本 😀");
    assert_prints(text_print, "\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f");
    assert_prints(text_print, "\xc2\x9b", "\\xc2\\x9b");
    assert_prints(text_print, "\xe2\x80\xa8", "\\xe2\\x80\\xa8");
}

static void overlong_surrogate_and_cut_characters_are_not_text(void **state) {
    (void)state;
    assert_prints(text_print, "\xc0\xaf", "\\xc0\\xaf");
    assert_prints(text_print, "\xed\xa0\x80", "\\xed\\xa0\\x80");
    assert_prints(text_print, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
    assert_prints(text_print, "\xe6\x97", "\\xe6\\x97");
}

static void json_is_always_valid(void **state) {
    (void)state;
    assert_prints(text_print_json, "\"\\\t\xffé", "\"\\\"\\\\\\u0009\\ufffdé\"");
}

static void a_shell_reads_one_word(void **state) {
    (void)state;
    assert_prints(text_print_shell_word, "--out=/a.b", "--out=/a.b");
    assert_prints(text_print_shell_word, "", "''");
    assert_prints(text_print_shell_word, "it's $x", "'it'\\''s $x'");
}

static void a_file_name_part_is_plain_and_short(void **state) {
    (void)state;
    char part[FILE_NAME_PART_SIZE], long_name[200];
    text_to_file_name_part(part, "../é-x\xff");
    assert_string_equal(part, "____-x_");
    snprintf(long_name, sizeof long_name, "%0199d", 0);
    text_to_file_name_part(part, long_name);
    assert_int_equal(strlen(part), 64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_gets_only_text),
        cmocka_unit_test(overlong_surrogate_and_cut_characters_are_not_text),
        cmocka_unit_test(json_is_always_valid),
        cmocka_unit_test(a_shell_reads_one_word),
        cmocka_unit_test(a_file_name_part_is_plain_and_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
