/* The definitions that the hooks stand in front of: libc's, or those of the host's allocator.
 * NEXT may be used anywhere, signal handlers included: libprof's constructor has looked them all
 * up, and before it runs there are no handlers or threads. */
#pragma once

#include "preload/recorder/host_code.h"
#include "shim/blocking_calls.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <threads.h>
#include <unistd.h>

#define HOOK __attribute__((visibility("default")))

/* For the hottest: a fast path that straddles two cache lines takes a cycle more. */
#define HOT_HOOK HOOK __attribute__((aligned(64)))

#if __has_attribute(musttail)
#define MUST_TAIL __attribute__((musttail))
#else
#define MUST_TAIL
#endif

/* After a hook: only references that name this version of libc's reach it. */
#define HOOK_ONLY_VERSION(name, version) __asm__(".symver " #name ", " #name "@" version ", remove")

int __libc_start_main(int (*main)(int, char **, char **), int argument_count, char **arguments,
                      void (*init)(void), void (*fini)(void), void (*loader_fini)(void),
                      void *stack_end);

/* libc has all of these, so looking them up cannot fail, and therefore does not allocate.
 * The second column is the version, where there are two that differ. */
#define NEXT_FUNCTIONS(X)                    \
    X(free, NULL)                            \
    X(malloc, NULL)                          \
    X(calloc, NULL)                          \
    X(realloc, NULL)                         \
    X(posix_memalign, NULL)                  \
    X(aligned_alloc, NULL)                   \
    X(memalign, NULL)                        \
    X(valloc, NULL)                          \
    X(pvalloc, NULL)                         \
    X(pthread_mutex_lock, NULL)              \
    X(pthread_mutex_timedlock, NULL)         \
    X(pthread_mutex_clocklock, NULL)         \
    X(pthread_mutex_unlock, NULL)            \
    X(pthread_cond_wait, "GLIBC_2.3.2")      \
    X(pthread_cond_timedwait, "GLIBC_2.3.2") \
    X(pthread_cond_clockwait, NULL)          \
    X(pthread_rwlock_rdlock, NULL)           \
    X(pthread_rwlock_timedrdlock, NULL)      \
    X(pthread_rwlock_clockrdlock, NULL)      \
    X(pthread_rwlock_wrlock, NULL)           \
    X(pthread_rwlock_timedwrlock, NULL)      \
    X(pthread_rwlock_clockwrlock, NULL)      \
    X(pthread_rwlock_unlock, NULL)           \
    X(sem_wait, NULL)                        \
    X(sem_timedwait, NULL)                   \
    X(sem_clockwait, NULL)                   \
    X(pthread_barrier_wait, NULL)            \
    X(pthread_join, NULL)                    \
    X(pthread_timedjoin_np, NULL)            \
    X(pthread_clockjoin_np, NULL)            \
    X(pthread_create, NULL)                  \
    X(thrd_create, NULL)                     \
    X(pthread_setname_np, NULL)              \
    X(sigaction, NULL)                       \
    X(signal, NULL)                          \
    X(sysv_signal, NULL)                     \
    X(sigprocmask, NULL)                     \
    X(pthread_sigmask, NULL)                 \
    X(siginterrupt, NULL)                    \
    X(sigaltstack, NULL)                     \
    X(sigtimedwait, NULL)                    \
    X(signalfd, NULL)                        \
    X(__libc_start_main, NULL)               \
    X(_exit, NULL)                           \
    X(vfork, NULL)                           \
    X(_Fork, NULL)                           \
    X(clone, NULL)                           \
    X(dlclose, NULL)                         \
    X(pipe2, NULL)                           \
    X(prctl, NULL)                           \
    X(syscall, NULL)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct next_functions {
#define DECLARE(name, version) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    NEXT_FUNCTIONS(DECLARE)
#undef DECLARE
#define DECLARE(name, role) blocking_function *name; // NOLINT(bugprone-macro-parentheses)
    BLOCKING_CALLS(DECLARE)
#undef DECLARE
};
#pragma GCC diagnostic pop

/* free and pthread_mutex_unlock are never NULL. The other fast paths may use this directly too,
 * since a thread's first call always takes the slow one. */
extern INTERNAL struct next_functions next;

void next_resolve(void);

#define NEXT(name) (LIKELY(next.name) ? next.name : (next_resolve(), next.name))
