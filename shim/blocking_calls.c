/* Hooks that note their caller's registers and jump to libc, leaving no frame of their own. */
#include "preload/recorder/errands.h"
#include "preload/recorder/thread_cell.h"
#include "shim/next.h"

/* An idle server may allocate nothing, but it goes round its loop. A signal handler may call read
 * or poll, but not these. */
#define IS_SAFE_POINT(name) (__builtin_strncmp(#name, "epoll_", sizeof "epoll_" - 1) == 0)

#define DEFINE_HOOK(name)                                              \
    HOOK blocking_function name##_hook __asm__(#name);                 \
    long name##_hook(long a, long b, long c, long d, long e, long f) { \
        if (IS_SAFE_POINT(name))                                       \
            errands_run();                                             \
        thread_cell_note_call();                                       \
        return NEXT(name)(a, b, c, d, e, f);                           \
    }

BLOCKING_CALLS(DEFINE_HOOK)
