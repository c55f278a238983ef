/* Separate debug files are found where tools put them, and only when they belong. */
#include "preload/symbols/debug_file.h"
#include "tests/unit/symbols/fixture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Makes app.so and app.debug. */
static void split(const char *fixture_name, const char *options) {
    shell("cp \"$FIXTURES/%s.so\" app.so && objcopy --only-keep-debug %s app.so app.debug &&"
          "objcopy --strip-all --add-gnu-debuglink=app.debug app.so",
          fixture_name, options);
}

static size_t count_frames(const char *path, const char *fixture_name) {
    struct fixture calls = fixture_load(fixture_name);
    struct object *object = open_object(path);
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    uint64_t address = fixture_call_site(&calls, "outer").address;
    size_t count = object_describe_code(object, address, true, frames);
    assert_string_equal(frames[count - 1].name, "outer");
    if (count > 1)
        assert_string_equal(frames[0].name, "innermost");
    object_close(object);
    fixture_unload(&calls);
    return count;
}

static void debuglink_is_followed(void **state) {
    (void)state;
    split("calls_dwarf5", "");
    assert_int_equal(count_frames("app.so", "calls_dwarf5"), 3);
    shell("mkdir .debug elsewhere && mv app.debug .debug && ln -s ../app.so elsewhere/link.so");
    assert_int_equal(count_frames("app.so", "calls_dwarf5"), 3);
    assert_int_equal(count_frames("elsewhere/link.so", "calls_dwarf5"), 3);
    shell("rm .debug/app.debug && mkfifo app.debug");
    assert_int_equal(count_frames("app.so", "calls_dwarf5"), 1);
}

static void compressed_sections_are_read(void **state) {
    (void)state;
    split("calls_dwarf5", "--compress-debug-sections=zlib-gabi");
    assert_int_equal(count_frames("app.so", "calls_dwarf5"), 3);
    split("calls_dwarf4", "--compress-debug-sections=zlib-gnu");
    assert_int_equal(count_frames("app.so", "calls_dwarf4"), 3);
}

static void other_build_id_is_refused(void **state) {
    (void)state;
    split("calls_dwarf5", "");
    shell("objcopy --only-keep-debug \"$FIXTURES/calls_dwarf4.so\" app.debug");
    assert_int_equal(count_frames("app.so", "calls_dwarf5"), 1);
}

static void checksum_decides_without_build_id(void **state) {
    (void)state;
    split("calls_no_build_id", "");
    assert_int_equal(count_frames("app.so", "calls_no_build_id"), 3);
    shell("echo >> app.debug");
    assert_int_equal(count_frames("app.so", "calls_no_build_id"), 1);
}

static bool is_found_under_root(const struct elf_file *binary, const char *build_id) {
    struct elf_file *found = debug_file_find("root", binary, "app.so", build_id);
    bool is_found = found != NULL;
    elf_file_close(found);
    return is_found;
}

static void system_folder_is_searched(void **state) {
    (void)state;
    split("calls_dwarf5", "");
    struct elf_file *binary = elf_file_open(open("app.so", O_RDONLY));
    const char *id = binary->build_id;
    shell("mv app.debug kept");
    assert_false(is_found_under_root(binary, id));
    shell("install -D kept \"root$(pwd -P)/app.debug\"");
    assert_true(is_found_under_root(binary, id));
    assert_false(is_found_under_root(NULL, id));
    shell("install -D kept root/.build-id/%.2s/%s.debug", id, id + 2);
    assert_true(is_found_under_root(NULL, id));
    shell("install -D kept root/.build-id/12/34.debug");
    assert_false(is_found_under_root(NULL, "1234"));
    elf_file_close(binary);
}

static void dwz_supplement_is_used_only_if_it_belongs(void **state) {
    (void)state;
    if (system("command -v dwz > /dev/null") != 0)
        skip();
    shell("for v in 4 5; do cp \"$FIXTURES/calls_dwarf$v.so\" a$v.so && cp a$v.so b$v.so &&"
          "dwz -m shared$v -M shared$v a$v.so b$v.so || exit; done");
    assert_int_equal(count_frames("a4.so", "calls_dwarf4"), 3);
    assert_int_equal(count_frames("a5.so", "calls_dwarf5"), 3);
    shell("cp shared4 shared5");
    assert_int_equal(count_frames("a5.so", "calls_dwarf5"), 1);
}

static void file_matches_by_build_id(void **state) {
    (void)state;
    int fd = open(FIXTURE_DIRECTORY "/layout.so", O_RDONLY);
    assert_true(object_file_matches(fd, "0123456789abcdef"));
    assert_false(object_file_matches(fd, "0123456789abcd"));
    assert_false(object_file_matches(fd, ""));
    assert_int_equal(close(fd), 0);
    fd = open(FIXTURE_DIRECTORY "/calls_no_build_id.so", O_RDONLY);
    assert_true(object_file_matches(fd, ""));
    assert_false(object_file_matches(fd, "0123456789abcdef"));
    assert_int_equal(close(fd), 0);
    assert_false(object_file_matches(-1, ""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(debuglink_is_followed),
        scratch_test(compressed_sections_are_read),
        scratch_test(other_build_id_is_refused),
        scratch_test(checksum_decides_without_build_id),
        scratch_test(system_folder_is_searched),
        scratch_test(dwz_supplement_is_used_only_if_it_belongs),
        cmocka_unit_test(file_matches_by_build_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
