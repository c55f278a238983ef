/* The three forms of a call that waits: plain, timed and by a clock. May be used anywhere. */
#pragma once

#include "shim/next.h"

#include <stdbool.h>

struct deadline {
    enum { DEADLINE_NONE, DEADLINE_TIMED, DEADLINE_BY_CLOCK } form;
    clockid_t clock;
    const struct timespec *time;
};

#define NO_DEADLINE ((struct deadline){DEADLINE_NONE, CLOCK_REALTIME, NULL})
#define TIMED(time) ((struct deadline){DEADLINE_TIMED, CLOCK_REALTIME, time})
#define BY_CLOCK(clock, time) ((struct deadline){DEADLINE_BY_CLOCK, clock, time})

/* Calls whichever of libc's three the host called. */
#define CALL_BY_FORM(deadline, plain, timed, by_clock, ...)      \
    ((deadline).form == DEADLINE_NONE ? NEXT(plain)(__VA_ARGS__) \
     : (deadline).form == DEADLINE_TIMED                         \
         ? NEXT(timed)(__VA_ARGS__, (deadline).time)             \
         : NEXT(by_clock)(__VA_ARGS__, (deadline).clock, (deadline).time))

/* libc may refuse any other even where there is no need to wait, so a hook must not try first. */
static inline bool deadline_is_valid(struct deadline deadline) {
    return (deadline.clock == CLOCK_REALTIME || deadline.clock == CLOCK_MONOTONIC) &&
           (!deadline.time || (unsigned long)deadline.time->tv_nsec < 1000000000);
}
