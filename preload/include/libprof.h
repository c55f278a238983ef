/* libprof's marks: scopes, frames and commands, for C and C++.
 *
 * There is nothing to link. Unless libprof.so is preloaded, each call is a load and a branch. The
 * first call of each function in a source file looks it up with dlsym, so is not for a signal
 * handler; later ones may be made anywhere, but for prof_command.
 *
 * Other languages call the exported libprof_NAME for each prof_NAME.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef LIBPROF_H
#define LIBPROF_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Also write this scope's own profiles and trace, named after it, whether or not a window is open.
 * A thread that begins or joins such a scope waits for the collector to get ready: usually for well
 * under a millisecond, and never for more than 250. */
#define PROF_SAVE 1u

/* Private. `cache` holds its own address once the function is known to be missing. */
static inline void *prof_find_(void **cache, const char *name) {
    void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (__builtin_expect(!function, 0)) {
        function = dlsym(NULL, name); /* RTLD_DEFAULT, which needs _GNU_SOURCE. */
        if (!function) {
            dlerror();
            function = cache;
        }
        __atomic_store_n(cache, function, __ATOMIC_RELAXED);
    }
    return function == cache ? NULL : function;
}

#define PROF_FIND_(function, name)                      \
    static void *cache;                                 \
    void *found = prof_find_(&cache, "libprof_" #name); \
    memcpy(&(function), &found, sizeof found)

/* Begins a scope on this thread, inside the one that it is working for, if any. Samples carry the
 * name, of which 127 bytes are kept. Returns the scope's id, or 0 if nothing is being profiled. */
static inline uint64_t prof_scope_begin(const char *name, unsigned flags) {
    uint64_t (*function)(const char *, unsigned);
    PROF_FIND_(function, scope_begin);
    return function ? function(name, flags) : 0;
}

/* Ends a scope, from any thread. The thread that began it goes back to the scope around it. An id
 * of 0, or of a scope that has ended, does nothing. */
static inline void prof_scope_end(uint64_t scope) {
    void (*function)(uint64_t);
    PROF_FIND_(function, scope_end);
    if (function)
        function(scope);
}

/* From now on this thread works for that scope; with 0, for none. An event loop attaches 0 before
 * it begins a scope, so that the new one does not nest in the last. */
static inline void prof_scope_attach(uint64_t scope) {
    void (*function)(uint64_t);
    PROF_FIND_(function, scope_attach);
    if (function)
        function(scope);
}

/* Labels the later samples of the scope that this thread works for, and of scopes begun inside it.
 * A NULL value removes the label. */
static inline void prof_label(const char *key, const char *value) {
    void (*function)(const char *, const char *);
    PROF_FIND_(function, label);
    if (function)
        function(key, value);
}

/* Ends this thread's frame, and begins the next. */
static inline void prof_frame(void) {
    void (*function)(void);
    PROF_FIND_(function, frame);
    if (function)
        function();
}

/* Gives a command, as on the control FIFO, and waits for it, but never for ever. Returns 0 once it
 * has been carried out, or else -1. As much of the reply as fits is left in `reply`, which may be
 * NULL. */
static inline int prof_command(const char *line, char *reply, size_t size) {
    int (*function)(const char *, char *, size_t);
    PROF_FIND_(function, command);
    if (function)
        return function(line, reply, size);
    if (reply && size) {
        *reply = '\0';
        strncat(reply, "libprof.so is not preloaded", size - 1);
    }
    return -1;
}

#undef PROF_FIND_

#endif
