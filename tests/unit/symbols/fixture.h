/* Loads the libraries in FIXTURE_DIRECTORY, and makes altered copies of them. */
#pragma once

#include "preload/symbols/object.h"
#include "tests/unit/symbols/fixtures/truth.h"

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct fixture {
    char path[PATH_MAX];
    void *library;
    uintptr_t load_bias;
    struct object *object;
};

struct fixture fixture_load(const char *name);
void fixture_unload(struct fixture *fixture);

void *fixture_symbol(const struct fixture *fixture, const char *name);

/* These give the file's own addresses. */
uint64_t fixture_address(const struct fixture *fixture, const char *name);
struct call_site fixture_call_site(const struct fixture *fixture, const char *finder_name);

struct object *open_object(const char *path);
const char *name_without_lines(struct object *object, uint64_t address);
void assert_unnamed(struct object *object, uint64_t address, const char *library, uint64_t start);

/* For cmocka: each test runs in a new, empty working directory. */
int enter_scratch_directory(void **state);
int leave_scratch_directory(void **state);
#define scratch_test(test) \
    cmocka_unit_test_setup_teardown(test, enter_scratch_directory, leave_scratch_directory)

/* Runs a shell command that must succeed. $FIXTURES is the fixtures' directory. */
__attribute__((format(printf, 1, 2))) void shell(const char *format, ...);
