#include "tests/unit/symbols/fixture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct object *open_object(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    assert_true(fd >= 0);
    return object_open(fd, path, "");
}

struct fixture fixture_load(const char *name) {
    struct fixture fixture = {0};
    snprintf(fixture.path, sizeof fixture.path, "%s/%s.so", FIXTURE_DIRECTORY, name);
    fixture.library = dlopen(fixture.path, RTLD_NOW);
    if (!fixture.library) {
        print_error("%s\n", dlerror());
        abort();
    }
    struct link_map *map;
    assert_int_equal(dlinfo(fixture.library, RTLD_DI_LINKMAP, &map), 0);
    fixture.load_bias = map->l_addr;
    fixture.object = open_object(fixture.path);
    return fixture;
}

void fixture_unload(struct fixture *fixture) {
    object_close(fixture->object);
    dlclose(fixture->library);
}

void *fixture_symbol(const struct fixture *fixture, const char *name) {
    void *symbol = dlsym(fixture->library, name);
    assert_non_null(symbol);
    return symbol;
}

uint64_t fixture_address(const struct fixture *fixture, const char *name) {
    return (uintptr_t)fixture_symbol(fixture, name) - fixture->load_bias;
}

struct call_site fixture_call_site(const struct fixture *fixture, const char *finder_name) {
    struct call_site site;
    ((site_finder *)fixture_symbol(fixture, finder_name))(&site);
    site.address -= fixture->load_bias;
    return site;
}

const char *name_without_lines(struct object *object, uint64_t address) {
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    assert_int_equal(object_describe_code(object, address, false, frames), 1);
    assert_string_equal(frames[0].file, "");
    assert_int_equal(frames[0].line, 0);
    return frames[0].name;
}

void assert_unnamed(struct object *object, uint64_t address, const char *library, uint64_t start) {
    char expected[NAME_MAX];
    snprintf(expected, sizeof expected, "%s+0x%" PRIx64, library, start);
    assert_string_equal(name_without_lines(object, address), expected);
}

void shell(const char *format, ...) {
    char command[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    setenv("FIXTURES", FIXTURE_DIRECTORY, 1);
    if (system(command) != 0)
        fail_msg("failed: %s", command);
}

int enter_scratch_directory(void **state) {
    char path[] = "/tmp/libprof-symbols-XXXXXX";
    if (!mkdtemp(path) || chdir(path) != 0)
        return -1;
    *state = strdup(path);
    return 0;
}

int leave_scratch_directory(void **state) {
    shell("rm -r %s", (char *)*state);
    free(*state);
    return chdir("/");
}
