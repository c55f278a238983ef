#include "tests/unit/control/checks.h"

#include "preload/symbols/perf_map.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static int file;
static struct perf_map *map;

static void open_with(struct perf_map_limits limits) {
    file = memfd_create("map", 0);
    map = perf_map_open(file, limits);
}

static int open_map(void **state) {
    (void)state;
    open_with((struct perf_map_limits){SIZE_MAX, SIZE_MAX});
    return 0;
}

static int close_map(void **state) {
    (void)state;
    perf_map_close(map);
    return 0;
}

static bool append(const char *text) {
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    return perf_map_update(map);
}

static const char *name_at(uint64_t address) {
    const char *name = perf_map_find(map, address);
    return name ? name : "-";
}

static void a_name_is_the_rest_of_the_line(void **state) {
    (void)state;
    append("1000 10 JS:*f /a b.js:1:2\n0x2000\t0X1A  crlf\r\n3000 1 %s\xff\x1b\n");
    assert_string_equal(name_at(0xfff), "-");
    assert_string_equal(name_at(0x1000), "JS:*f /a b.js:1:2");
    assert_string_equal(name_at(0x100f), "JS:*f /a b.js:1:2");
    assert_string_equal(name_at(0x1010), "-");
    assert_string_equal(name_at(0x2019), "crlf");
    assert_string_equal(name_at(0x3000), "%s\xff\x1b");
    assert_string_equal(name_at(UINT64_MAX), "-");
}

static void malformed_lines_change_nothing(void **state) {
    (void)state;
    append("10 10 good\n\n10\n10 10\n10 10 \n10 0 empty\n10 -1 minus\n10 10x y\nzz 10 y\n"
           "10 ffffffffffffffff wraps\n10000000000000010 10 long\n 10 10 indented\n20 1 last\n");
    assert_string_equal(name_at(0x10), "good");
    assert_string_equal(name_at(0x20), "last");
    assert_string_equal(name_at(0x21), "-");
}

static void later_lines_win_as_if_painted_over(void **state) {
    (void)state;
    enum { SPAN = 300 };
    static char painted[SPAN][16];
    for (int i = 0; i < 2000; i++) {
        unsigned start = random() % SPAN, size = random() % (i % 50 ? 9 : SPAN);
        char line[64];
        snprintf(line, sizeof line, "%x %x n%d\n", start, size, i);
        append(line);
        for (unsigned address = 0; address < SPAN; address++) {
            if (address - start < size)
                snprintf(painted[address], sizeof *painted, "n%d", i);
            assert_string_equal(name_at(address), *painted[address] ? painted[address] : "-");
        }
    }
}

static void an_unfinished_line_waits_for_its_end(void **state) {
    (void)state;
    append("10 10 old\n10 10 ha");
    assert_string_equal(name_at(0x10), "old");
    append("lves\n");
    assert_string_equal(name_at(0x10), "halves");
}

static void a_long_name_is_cut_and_its_rest_is_no_line(void **state) {
    (void)state;
    dprintf(file, "10 10 %0*d 30 10 rest\n", 200000, 0);
    append("20 10 next\n");
    assert_int_equal(strlen(name_at(0x10)), PERF_MAP_LONGEST_NAME);
    assert_string_equal(name_at(0x20), "next");
    assert_string_equal(name_at(0), "-");
}

static void a_rewritten_file_is_read_afresh(void **state) {
    (void)state;
    append("10 10 first\n");
    lseek(file, 0, SEEK_SET);
    append("20 10 second, which is longer\n");
    assert_string_equal(name_at(0x10), "-");
    assert_string_equal(name_at(0x20), "second, which is longer");
    assert_int_equal(ftruncate(file, 0), 0);
    perf_map_update(map);
    assert_string_equal(name_at(0x20), "-");
}

static void reading_stops_at_either_limit(void **state) {
    const struct perf_map_limits limits[] = {{.bytes = 12, .lines = 9}, {.bytes = 99, .lines = 2}};
    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        close_map(state);
        open_with(limits[i]);
        assert_true(append("1 1 a\n2 1 b\n"));
        assert_false(append("3 1 c\n"));
        assert_string_equal(name_at(2), "b");
        assert_string_equal(name_at(3), "-");
    }
}

#define MAP_TEST(test) cmocka_unit_test_setup_teardown(test, open_map, close_map)

int main(void) {
    const struct CMUnitTest tests[] = {
        MAP_TEST(a_name_is_the_rest_of_the_line),
        MAP_TEST(malformed_lines_change_nothing),
        MAP_TEST(later_lines_win_as_if_painted_over),
        MAP_TEST(an_unfinished_line_waits_for_its_end),
        MAP_TEST(a_long_name_is_cut_and_its_rest_is_no_line),
        MAP_TEST(a_rewritten_file_is_read_afresh),
        MAP_TEST(reading_stops_at_either_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
