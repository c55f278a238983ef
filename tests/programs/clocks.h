/* What the test programs measure their own truth with. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)

/* Keeps a function whole, under its own name, and its callers' frames on the stack. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, disable_tail_calls))
#else
#define DISTINCT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static inline int64_t wall_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

static inline int64_t thread_cpu_ns(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static inline void sleep_ms(int64_t milliseconds) {
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * MILLISECOND};
    nanosleep(&time, 0);
}

/* Some tens of microseconds of arithmetic, in the caller's own code. */
static inline __attribute__((always_inline)) void spin_briefly(void) {
    uint64_t value = 1;
    for (int i = 0; i < 40000; i++)
        __asm__ volatile("imul %0, %0" : "+r"(value));
}

/* Returns the CPU time that it really took. It seldom reads the CPU clock: each reading lets the
 * kernel switch threads between two ticks, and on a busy machine a thread that does so often can
 * dodge the tick for a long time. */
static inline __attribute__((always_inline)) int64_t spin_for(int64_t cpu_ns) {
    int64_t start_ns = thread_cpu_ns(), used_ns;
    while ((used_ns = thread_cpu_ns() - start_ns) < cpu_ns)
        for (int64_t until_ns = wall_ns() + cpu_ns - used_ns; wall_ns() < until_ns;)
            spin_briefly();
    return used_ns;
}
