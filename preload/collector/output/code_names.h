/* What places are called, in profiles and traces alike. Runs on the writer's thread, between
 * frozen_code_begin_reading and frozen_code_end_reading. */
#pragma once

#include "preload/collector/hosts/frozen_code.h"
#include "preload/collector/hosts/jit_maps.h"
#include "preload/control/settings.h"

#define UNKNOWN_CODE "[unknown]"

/* Owns nothing. */
struct code_names {
    const struct frozen_code *code;
    const struct jit_map *jit;
    enum symbol_detail detail;
    const char *note; /* For the profile's reader, or NULL. */
};

/* Reads what is new in the JIT map. */
struct code_names code_names_begin(const struct frozen_code *code, enum symbol_detail detail);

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
