/* Keeps the time that something costs within a share of the process's own, after a first burst.
 * Lock-free; may be called anywhere, signal handlers included. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
struct overhead {
    _Atomic int64_t debt_ns;
    _Atomic uint64_t settled_ns, settled_cpu_ns;
};

/* False if the cost has been running above `percent` of both the time that has passed and the
 * process's CPU time. */
bool overhead_add(struct overhead *overhead, int64_t cost_ns, int percent);
