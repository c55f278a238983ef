/* Finds where threads are while they are off the CPU, for as long as a window wants to know.
 *
 * The scheduler's clocks say how long a thread was blocked between two looks, and the looks say
 * where. A thread that stays put costs a load from its cell at each round, and a rare check in
 * /proc for what passes no hook; its time is charged once it has moved. */
#pragma once

#include "preload/collector/hosts/host.h"

/* NEVER while no window wants it. */
int64_t wall_watch_next_ns(void);

/* Begins or ends watching hosts as the windows need, and does a round of looks if one is due. */
void wall_watch_tend(void);

/* Between rounds, on average. */
int64_t wall_watch_period_ns(void);

/* Charges what is left of its life. `cpu_ns` as for host_thread_end. */
void wall_watch_end_thread(struct host *host, struct host_thread *thread, int64_t time_ns,
                           int64_t cpu_ns);

/* The key under which a wall tally has the length of a thread's life. */
static inline struct sample_key wall_life_key(const struct host_thread *thread) {
    return host_thread_key(thread, stack_stand_in(STAND_IN_UNSAMPLED), STATE_NONE);
}
