#include "tests/unit/control/checks.h"

#include "preload/control/lines.h"

static void note(void *out, const char *line, const char *refusal) {
    fprintf(out, "<%.20s>", refusal ? "refused" : line);
}

/* However the bytes are cut into reads. */
static void assert_lines(const char *bytes, size_t size, const char *expected) {
    for (size_t step = 1; step <= size; step += step / 4 + 1) {
        char found[256] = "";
        struct line_reader reader = {note, .context = fmemopen(found, sizeof found, "w")};
        for (size_t used = 0; used < size; used += step)
            lines_feed(&reader, bytes + used, size - used < step ? size - used : step);
        lines_finish(&reader);
        fclose(reader.context);
        assert_string_equal(found, expected);
    }
}

#define ASSERT_LINES(literal, expected) assert_lines(literal, sizeof(literal) - 1, expected)

static void any_line_end_will_do(void **state) {
    (void)state;
    ASSERT_LINES("start\r\ndump\rget\n\n\nstop", "<start><dump><get><stop>");
}

static void writers_that_left_no_line_end_are_told_apart(void **state) {
    (void)state;
    ASSERT_LINES("startstop", "<start><stop>");
    ASSERT_LINES("start cpu 5sdump heapstop", "<start cpu 5s><dump heap><stop>");
}

static void other_lines_are_left_whole(void **state) {
    (void)state;
    ASSERT_LINES("start name=nonstop", "<start name=nonstop>");
    ASSERT_LINES("startstopped", "<startstopped>");
    ASSERT_LINES("start stop", "<start stop>");
}

static void a_bad_line_is_refused_once_and_spares_the_next(void **state) {
    (void)state;
    ASSERT_LINES("s\0t\0o\0p\nstart\n", "<refused><start>");
    char bytes[LONGEST_LINE + 16];
    int size = snprintf(bytes, sizeof bytes, "%0*d\nstop", LONGEST_LINE + 1, 0);
    assert_lines(bytes, size, "<refused><stop>");
    assert_lines(bytes + 1, size - 1, "<00000000000000000000><stop>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_line_end_will_do),
        cmocka_unit_test(writers_that_left_no_line_end_are_told_apart),
        cmocka_unit_test(other_lines_are_left_whole),
        cmocka_unit_test(a_bad_line_is_refused_once_and_spares_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
