/* How long one thread has been blocked, by the scheduler's clocks: the time that it neither ran nor
 * waited for a CPU. Time that a hypervisor took looks the same, and is kept out where it can be
 * told apart. Touches no globals. */
#pragma once

#include <stdint.h>

/* Starts zeroed. Both may be negative, since the clocks lag. */
struct blocked_time {
    double unplaced_ns; /* No look has found a stack for it yet. */
    double doubtful_ns; /* Missing from the clocks while the thread was known not to block. */
};

/* For the time between two looks in which the thread did not block. */
void blocked_time_doubt(struct blocked_time *time, double missing_ns);

/* For any other. `most_lag_ns`: how far the clocks can have been behind when that time began. */
void blocked_time_add(struct blocked_time *time, double missing_ns, double most_lag_ns);

void blocked_time_limit(struct blocked_time *time, double most_ns);

/* All that is unplaced, if that is more than nothing. */
int64_t blocked_time_take(struct blocked_time *time);
