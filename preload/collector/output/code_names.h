/* What places are called, in profiles and traces alike. Runs on the writer's thread, between
 * binary_begin_reading and binary_end_reading of the modules' binaries. */
#pragma once

#include "preload/collector/code/image.h"
#include "preload/collector/hosts/jit_maps.h"
#include "preload/control/settings.h"

#define UNKNOWN_CODE "[unknown]"

/* Owns nothing. */
struct code_names {
    struct module *const *modules;
    size_t module_count;
    const struct jit_map *jit;
    enum symbol_detail detail;
    const char *note; /* For the profile's reader, or NULL. */
};

/* `modules` are an image's, in its order. Reads what is new in `jit_map`, which may be NULL. */
struct code_names code_names_begin(struct module *const *modules, size_t module_count,
                                   struct jit_map *jit_map, enum symbol_detail detail);

/* These two return NULL if there is none. */
const struct module *code_names_module(const struct code_names *names, place where);
const struct code_segment *code_names_segment(const struct code_names *names, place where);

/* Innermost inlined call first. Returns how many frames: 0 only for a module's code with
 * SYMBOLS_NONE. The strings last until the next code_names_begin with this map. */
size_t code_names_describe(const struct code_names *names, place where,
                           struct source_frame frames[OBJECT_MAX_INLINE_DEPTH]);

enum { LOCK_NAME_SIZE = 1024 };

/* The variable that holds the lock, or else its address. */
void code_names_lock(const struct code_names *names, place where, char name[LOCK_NAME_SIZE]);
