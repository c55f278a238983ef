/* An executed program with all that it forks: the modules that any of them has loaded, and the
 * stacks that any of them has reported. Forks share addresses, so they share these too. */
#pragma once

#include "preload/channel/joining.h"
#include "preload/collector/code/binaries.h"

/* Never changes once made, so the writer's thread may read it. */
struct module {
    struct binary *binary;
    uint64_t load_bias, start, end;
    bool is_program, is_profiler;
    size_t segment_count;
    struct code_segment segments[MOST_CODE_SEGMENTS];
};

/* A run-time address, and above it the number of the module that it lay in when it was seen, from
 * 1; 0 if none. Libraries come and go, so the address alone would not do. */
typedef uint64_t place;

enum { PLACE_ADDRESS_BITS = 48, MOST_IMAGE_MODULES = (1 << (64 - PLACE_ADDRESS_BITS)) - 1 };

static inline uint64_t place_address(place where) {
    return where % (UINT64_C(1) << PLACE_ADDRESS_BITS);
}

static inline size_t place_module_number(place where) {
    return where >> PLACE_ADDRESS_BITS;
}

struct image {
    size_t users;
    char *program, *command_line;
    bool is_selected; /* By the `only` setting. */
    struct module **modules;
    size_t module_count;
    struct htab *stacks;
};

struct image *image_create(const struct join_message *join);
struct image *image_use(struct image *image);

/* Every stack must have been released before the last use is. */
void image_release(struct image *image);

/* A library that is loaded again at the same address keeps its number. 0 if there is no room. */
size_t image_number_module(struct image *image, const struct module_record *record, pid_t pid);
