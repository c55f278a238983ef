/* Lines and inlined calls, for the two fixtures of one compiler set-up, named by the argument. */
#include "tests/unit/symbols/fixture.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *variant;

static struct fixture load_variant(const char *source) {
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s_%s", source, variant);
    return fixture_load(name);
}

static void assert_source(const struct source_frame *frame, const char *file, int line) {
    assert_int_equal(frame->file[0], '/');
    assert_int_equal(access(frame->file, R_OK), 0);
    assert_string_equal(basename(frame->file), file);
    assert_int_equal(frame->line, line);
}

static void inlined_calls_have_their_call_sites(void **state) {
    (void)state;
    struct fixture calls = load_variant("calls");
    struct call_site site = fixture_call_site(&calls, "outer");
    int middle_line = *(int *)fixture_symbol(&calls, "middle_start_line");
    int outer_line = *(int *)fixture_symbol(&calls, "outer_start_line");

    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    assert_int_equal(object_describe_code(calls.object, site.address, true, frames), 3);
    assert_string_equal(frames[0].name, "innermost");
    assert_source(&frames[0], "inlined.h", site.line);
    assert_int_equal(frames[0].start_line, site.line - 1);
    assert_string_equal(frames[1].name, "middle");
    assert_source(&frames[1], "calls.c", middle_line + 1);
    assert_int_equal(frames[1].start_line, middle_line);
    assert_string_equal(frames[2].name, "outer");
    assert_source(&frames[2], "calls.c", outer_line + 1);
    assert_int_equal(frames[2].start_line, outer_line);
    assert_string_equal(name_without_lines(calls.object, site.address), "outer");
    fixture_unload(&calls);
}

static void discarded_code_shadows_nothing(void **state) {
    (void)state;
    struct fixture calls = load_variant("calls");
    int middle_line = *(int *)fixture_symbol(&calls, "middle_start_line");
    for (uint64_t address = 0; address < 0x5000; address++) {
        struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
        size_t count = object_describe_code(calls.object, address, true, frames);
        const struct source_frame *function = &frames[count - 1];
        assert_string_not_equal(function->name, "discarded");
        if (function->line != 0 && strcmp(basename(function->file), "calls.c") == 0)
            assert_true(function->line >= middle_line);
    }
    fixture_unload(&calls);
}

static void inlined_cxx_names_are_qualified(void **state) {
    (void)state;
    struct fixture shapes = load_variant("shapes");
    struct call_site site = fixture_call_site(&shapes, "find_area");
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    assert_int_equal(object_describe_code(shapes.object, site.address, true, frames), 3);
    assert_string_equal(frames[0].name, "shapes::(anonymous namespace)::Ruler::measure");
    assert_source(&frames[0], "shapes.cc", site.line);
    assert_string_equal(frames[1].name, "shapes::Circle::radius");
    assert_string_equal(frames[2].name, "shapes::Circle::area");
    assert_non_null(strstr(frames[2].system_name, "_ZN6shapes6Circle4areaEP9call_site"));
    fixture_unload(&shapes);
}

static void lambda_has_inlined_calls(void **state) {
    (void)state;
    struct fixture shapes = load_variant("shapes");
    struct call_site site = fixture_call_site(&shapes, "find_lambda");
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    assert_int_equal(object_describe_code(shapes.object, site.address, true, frames), 2);
    assert_string_equal(frames[0].name, "shapes::(anonymous namespace)::Ruler::measure");
    assert_ptr_equal(strstr(frames[1].name, "shapes::Circle::visit::"), frames[1].name);
    assert_string_equal(strrchr(frames[1].name, ':'), ":operator()");
    fixture_unload(&shapes);
}

static void variable_is_demangled(void **state) {
    (void)state;
    struct fixture shapes = load_variant("shapes");
    uint64_t start = fixture_address(&shapes, "_ZN6shapes10total_areaE"), offset;
    assert_string_equal(object_describe_data(shapes.object, start + 9, &offset),
                        "shapes::total_area");
    assert_int_equal(offset, 9);
    fixture_unload(&shapes);
}

int main(int argc, char **argv) {
    variant = argc > 1 ? argv[1] : "dwarf5";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlined_calls_have_their_call_sites),
        cmocka_unit_test(discarded_code_shadows_nothing),
        cmocka_unit_test(inlined_cxx_names_are_qualified),
        cmocka_unit_test(lambda_has_inlined_calls),
        cmocka_unit_test(variable_is_demangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
