/* Clocks in nanoseconds. Safe in a signal handler. */
#pragma once

#include "preload/control/quantity.h"

#include <time.h>

static inline int64_t time_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static inline struct timespec as_timespec(int64_t ns) {
    return (struct timespec){ns / SECOND_NS, ns % SECOND_NS};
}
