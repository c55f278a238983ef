/* The host's side of the `frame` and `scope` settings: follows the collector's plan, at samples and
 * in hooks, and waits a bounded time for it where calls would otherwise be missed.
 * Leaves errno alone. May be called anywhere, signal handlers included, unless a function says
 * otherwise. */
#pragma once

#include "preload/recorder/membership.h"

#include <signal.h>
#include <ucontext.h>

/* The controls' functions_epoch as of which the calling thread has nothing to do. */
extern INTERNAL THREAD_LOCAL uint64_t watched_functions_seen;
#define FUNCTIONS_NEVER_SEEN UINT64_MAX

void watched_functions_look(void);

/* For hooks. Never waits. */
static inline void watched_functions_poll(void) {
    if (UNLIKELY(atomic_load_explicit(&controls->functions_epoch, memory_order_relaxed) !=
                 watched_functions_seen))
        watched_functions_look();
}

static inline bool signal_is_breakpoints(const siginfo_t *info) {
    return info->si_code == POLL_IN && info->si_fd == BREAKPOINT_SIGNAL_FD;
}

/* From the handler, for every signal. True if the thread stands at a breakpoint. */
bool watched_functions_take_signal(const siginfo_t *info, const ucontext_t *context);

/* With signals blocked: the thread's sampling signal has changed. */
void watched_functions_follow_signal(void);

/* Start-up only, where the environment names a function. */
void watched_functions_start(void);

/* From the _init of a library that has just been reported. */
void watched_functions_meet_library(void);

void watched_functions_begin_thread(void);
void watched_functions_end_thread(void);

void watched_functions_before_fork(void);
void watched_functions_forget_parent(void);
