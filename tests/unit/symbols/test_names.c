/* Names from symbols, unwind ranges and relocations. */
#include "preload/symbols/eh_frame.h"
#include "preload/symbols/vdso.h"
#include "tests/unit/symbols/fixture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

static void symbols_name_only_their_own_range(void **state) {
    (void)state;
    static const struct {
        unsigned start, end;
        const char *name; /* NULL for none. */
        bool is_one_function;
    } parts[] = {
        {0, 16, "first", true},
        {16, 32, NULL, true},
        {32, 40, "short_function", true},
        {40, 48, NULL, false},
        {48, 56, "sizeless", true},
        {56, 80, NULL, false},
        {80, 96, "allocate", true},
        {96, 100, "enclosing", true},
        {100, 104, "enclosed", true},
        {104, 112, "enclosing", true},
        {112, 128, "worker", true},
        {128, 144, "dispatched", true},
        {144, 160, NULL, true},
        {160, 176, NULL, true},
        {176, 192, "signal_return", true},
    };
    struct fixture layout = fixture_load("layout");
    uint64_t first = fixture_address(&layout, "first");
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        uint64_t start = first + parts[i].start;
        for (uint64_t address = start; address < first + parts[i].end; address++) {
            if (parts[i].name)
                assert_string_equal(name_without_lines(layout.object, address), parts[i].name);
            else
                assert_unnamed(layout.object, address, "layout.so",
                               parts[i].is_one_function ? start : address);
        }
    }
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    object_describe_code(layout.object, first + 112, true, frames);
    assert_string_equal(frames[0].system_name, "worker.part.0.cold");
    fixture_unload(&layout);
}

static void stripped_function_is_named_after_its_start(void **state) {
    (void)state;
    struct fixture calls = fixture_load("calls_dwarf5");
    site_finder *hidden = *(site_finder **)fixture_symbol(&calls, "hidden_pointer");
    struct call_site site;
    hidden(&site);
    uint64_t address = site.address - calls.load_bias, start = (uintptr_t)hidden - calls.load_bias;
    assert_string_equal(name_without_lines(calls.object, address), "hidden");

    shell("strip -o stripped.so \"$FIXTURES/calls_dwarf5.so\"");
    struct object *stripped = open_object("stripped.so");
    assert_unnamed(stripped, address, "stripped.so", start);
    assert_string_equal(name_without_lines(stripped, fixture_address(&calls, "outer")), "outer");
    object_close(stripped);

    shell("dd if=/dev/zero of=stripped.so bs=1 seek=%zu count=8 conv=notrunc status=none &&"
          "dd if=/dev/zero of=stripped.so bs=1 seek=%zu count=4 conv=notrunc status=none",
          offsetof(Elf64_Ehdr, e_shoff), offsetof(Elf64_Ehdr, e_shnum));
    struct object *sectionless = open_object("stripped.so");
    assert_unnamed(sectionless, address, "stripped.so", start);
    object_close(sectionless);

    shell("strip -N hidden -o partial.so \"$FIXTURES/calls_dwarf5.so\"");
    struct object *partial = open_object("partial.so");
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    assert_int_equal(object_describe_code(partial, address, true, frames), 1);
    assert_string_equal(frames[0].name, "hidden");
    object_close(partial);
    fixture_unload(&calls);
}

static void plt_stubs_are_named_after_their_targets(void **state) {
    (void)state;
    const char *const libraries[] = {"stubs", "stubs_ibt"};
    const char *const names[] = {"getppid@plt", "getuid@plt", "selected@plt", "getgid@plt"};
    for (size_t i = 0; i < 2; i++) {
        struct fixture fixture = fixture_load(libraries[i]);
        uintptr_t stubs[4];
        ((void (*)(uintptr_t *))fixture_symbol(&fixture, "find_stubs"))(stubs);
        for (size_t j = 0; j < 4; j++) {
            uint64_t start = stubs[j] - fixture.load_bias;
            assert_string_equal(name_without_lines(fixture.object, start), names[j]);
            assert_string_equal(name_without_lines(fixture.object, start + 7), names[j]);
        }
        fixture_unload(&fixture);
    }
}

static void data_and_code_are_kept_apart(void **state) {
    (void)state;
    struct fixture calls = fixture_load("calls_dwarf5");
    uint64_t start = fixture_address(&calls, "counters"), size = 16 * sizeof(int), offset;
    assert_string_equal(object_describe_data(calls.object, start + size - 1, &offset), "counters");
    assert_int_equal(offset, size - 1);
    const char *next = object_describe_data(calls.object, start + size, &offset);
    assert_true(!next || strcmp(next, "counters") != 0);
    assert_null(object_describe_data(calls.object, fixture_address(&calls, "outer"), &offset));
    assert_unnamed(calls.object, start, "calls_dwarf5.so", start);
    fixture_unload(&calls);
}

static void libc_has_its_well_known_names(void **state) {
    (void)state;
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    struct link_map *map;
    assert_int_equal(dlinfo(libc, RTLD_DI_LINKMAP, &map), 0);
    struct object *object = open_object(map->l_name);
    const char *const names[] = {"malloc", "free",  "calloc", "read",
                                 "open",   "fopen", "raise",  "pthread_mutex_lock"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        uint64_t address = (uintptr_t)dlsym(libc, names[i]) - map->l_addr;
        struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
        size_t count = object_describe_code(object, address, true, frames);
        assert_string_equal(frames[count - 1].name, names[i]);
        assert_string_equal(name_without_lines(object, address), names[i]);
    }
    uint64_t implementation = (uintptr_t)dlsym(libc, "strlen") - map->l_addr;
    assert_string_not_equal(name_without_lines(object, implementation), "strlen");
    object_close(object);
    dlclose(libc);
}

static void vdso_has_names(void **state) {
    (void)state;
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!vdso) {
        skip();
        return;
    }
    uint64_t address = (uintptr_t)dlsym(vdso, "__vdso_clock_gettime") - getauxval(AT_SYSINFO_EHDR);
    struct object *object = object_open_vdso();
    assert_string_equal(name_without_lines(object, address), "clock_gettime");
    assert_unnamed(object, 1, "[vdso]", 1);
    object_close(object);
    dlclose(vdso);
}

static void only_a_sole_entry_point_lends_its_name(void **state) {
    (void)state;
    struct fixture layout = fixture_load("layout");
    struct elf_file *file = elf_file_open(open(layout.path, O_RDONLY));
    struct symbol_table *symbols = symbol_table_create(file, NULL);
    struct range_index functions = {0};
    eh_frame_index_functions(file, &functions);
    uint64_t start = fixture_address(&layout, "sole_entry");
    const struct range *exclusive = range_index_find(&functions, start + 16);
    const struct range *shared = range_index_find(&functions, start + 48);
    assert_string_equal(vdso_find_entry_point(file, symbols, &functions, exclusive), "sole_entry");
    assert_null(vdso_find_entry_point(file, symbols, &functions, shared));
    range_index_free(&functions);
    symbol_table_destroy(symbols);
    elf_file_close(file);
    fixture_unload(&layout);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_name_only_their_own_range),
        scratch_test(stripped_function_is_named_after_its_start),
        cmocka_unit_test(plt_stubs_are_named_after_their_targets),
        cmocka_unit_test(data_and_code_are_kept_apart),
        cmocka_unit_test(libc_has_its_well_known_names),
        cmocka_unit_test(vdso_has_names),
        cmocka_unit_test(only_a_sole_entry_point_lends_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
