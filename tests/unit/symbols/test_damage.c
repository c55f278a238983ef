/* Files that are missing, damaged, or changed while they are open. */
#include "tests/unit/symbols/fixture.h"

#include <fcntl.h>
#include <unistd.h>

static void missing_file_gives_addresses(void **state) {
    (void)state;
    struct object *object = object_open(-1, "/no/such/libgone.so", "00ff00ff");
    object_prepare(object, true);
    assert_unnamed(object, 0xabc, "libgone.so", 0xabc);
    uint64_t offset;
    assert_null(object_describe_data(object, 0xabc, &offset));
    object_close(object);
}

static void other_content_gives_addresses(void **state) {
    (void)state;
    shell(
        ": > empty && yes | head -c 9999 > text && printf '\\177ELF\\2\\1\\1' | cat - text > fake");
    const char *const paths[] = {"empty", "text", "fake", "."};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        int fd = open(paths[i], O_RDONLY);
        assert_false(object_file_matches(fd, ""));
        struct object *object = object_open(fd, paths[i], "");
        object_prepare(object, true);
        assert_unnamed(object, 0x1100, paths[i], 0x1100);
        object_close(object);
        assert_int_equal(fcntl(fd, F_GETFD), -1);
    }
}

/* Returns how many frames remain when `command` runs after the symbols were read. */
static size_t count_frames_after(const char *command) {
    struct fixture calls = fixture_load("calls_dwarf5");
    shell("cp \"$FIXTURES/calls_dwarf5.so\" app.so && touch -d yesterday app.so");
    struct object *object = open_object("app.so");
    object_prepare(object, false);
    shell("%s", command);
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    uint64_t address = fixture_call_site(&calls, "outer").address;
    size_t count = object_describe_code(object, address, true, frames);
    assert_string_equal(frames[count - 1].name, "outer");
    assert_int_equal(frames[0].line == 0, count == 1);
    object_close(object);
    fixture_unload(&calls);
    return count;
}

static void file_changes_while_open(void **state) {
    (void)state;
    assert_int_equal(count_frames_after("touch app.so"), 3);
    assert_int_equal(count_frames_after("rm app.so"), 3);
    assert_int_equal(count_frames_after("truncate -s 100 app.so"), 1);
    assert_int_equal(count_frames_after("cat \"$FIXTURES/shapes_dwarf5.so\" > app.so"), 1);
}

static void file_is_overwritten_before_first_use(void **state) {
    (void)state;
    struct fixture layout = fixture_load("layout");
    uint64_t address = fixture_address(&layout, "first");
    shell("cp \"$FIXTURES/calls_dwarf5.so\" app.so");
    struct object *without_id = open_object("app.so");
    struct object *with_id = object_open(open("app.so", O_RDONLY), "app.so", "00ff00ff");
    shell("cat \"$FIXTURES/layout.so\" > app.so");
    assert_unnamed(without_id, address, "app.so", address);
    assert_unnamed(with_id, address, "app.so", address);
    object_close(without_id);
    object_close(with_id);
    fixture_unload(&layout);
}

static void describe_around(const char *path, uint64_t center) {
    struct object *object = open_object(path);
    for (uint64_t address = center - 256; address < center + 64; address += 5) {
        struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
        size_t count = object_describe_code(object, address, true, frames);
        assert_in_range(count, 1, OBJECT_MAX_INLINE_DEPTH);
        for (size_t i = 0; i < count; i++)
            assert_true(frames[i].name[0] && frames[i].system_name[0] && frames[i].file);
        uint64_t offset;
        object_describe_data(object, address, &offset);
    }
    object_close(object);
}

/* Inverts each byte in turn, then cuts the file shorter and shorter. */
static void every_damage_is_survived(void **state) {
    (void)state;
    struct fixture shapes = fixture_load("shapes_dwarf5");
    uint64_t center = fixture_call_site(&shapes, "find_area").address;
    shell("cp \"$FIXTURES/shapes_dwarf5.so\" app.so");
    int fd = open("app.so", O_RDWR);
    off_t size = lseek(fd, 0, SEEK_END);
    for (off_t offset = 0; offset < size; offset++) {
        unsigned char original;
        assert_int_equal(pread(fd, &original, 1, offset), 1);
        if (original == 0 && offset % 8 != 3)
            continue; /* Mostly padding. */
        unsigned char inverted = ~original;
        assert_int_equal(pwrite(fd, &inverted, 1, offset), 1);
        describe_around("app.so", center);
        assert_int_equal(pwrite(fd, &original, 1, offset), 1);
    }
    for (; size > 0; size -= 61) {
        assert_int_equal(ftruncate(fd, size), 0);
        describe_around("app.so", center);
    }
    close(fd);
    fixture_unload(&shapes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_file_gives_addresses),
        scratch_test(other_content_gives_addresses),
        scratch_test(file_changes_while_open),
        scratch_test(file_is_overwritten_before_first_use),
        scratch_test(every_damage_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
