/* Hooks that note their caller's registers and jump to libc, leaving no frame of their own. */
#include "preload/recorder/thread_cell.h"
#include "shim/next.h"

#define DEFINE_HOOK(name)                                              \
    HOOK blocking_function name##_hook __asm__(#name);                 \
    long name##_hook(long a, long b, long c, long d, long e, long f) { \
        thread_cell_note_call();                                       \
        return NEXT(name)(a, b, c, d, e, f);                           \
    }

BLOCKING_CALLS(DEFINE_HOOK)
