/* Hooks that note their caller's registers and jump to libc, leaving no frame of their own unless
 * `requests` needs to see the result. */
#include "preload/recorder/errands.h"
#include "preload/recorder/requests.h"
#include "preload/recorder/thread_cell.h"
#include "shim/next.h"
#include "shim/request_calls.h"

/* An idle server may allocate nothing, but it goes round its loop. A signal handler may call read
 * or poll, but not these. */
#define IS_SAFE_POINT(role) ((role) == CALL_EPOLL)

#define DEFINE_HOOK(name, role)                                                      \
    HOOK blocking_function name##_hook __asm__(#name);                               \
    long name##_hook(long a, long b, long c, long d, long e, long f) {               \
        if (IS_SAFE_POINT(CALL_##role))                                              \
            errands_run();                                                           \
        thread_cell_note_call();                                                     \
        if (UNLIKELY(!next.name || (CALL_##role != CALL_NONE && requests_are_on()))) \
            return name##_watched(a, b, c, d, e, f);                                 \
        return next.name(a, b, c, d, e, f);                                          \
    }

BLOCKING_CALLS(DEFINE_HOOK)

/* A library may have a variable of such a name, and its references to that name no version. */
HOOK_ONLY_VERSION(pause, "GLIBC_2.2.5");
HOOK_ONLY_VERSION(sleep, "GLIBC_2.2.5");
HOOK_ONLY_VERSION(sync, "GLIBC_2.2.5");
HOOK_ONLY_VERSION(wait, "GLIBC_2.2.5");
HOOK_ONLY_VERSION(tee, "GLIBC_2.5");
