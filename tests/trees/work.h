/* Uses CPU, and seldom reads the CPU clock. Each reading lets the kernel switch threads between two
 * ticks, and on a busy machine a thread that does so often can dodge the tick for a long time. */
#pragma once

#include "tests/programs/clocks.h"

static inline __attribute__((always_inline)) void work_for(int64_t cpu_ns) {
    int64_t end_ns = thread_cpu_ns() + cpu_ns;
    for (int64_t left_ns = cpu_ns; left_ns > 0; left_ns = end_ns - thread_cpu_ns())
        for (int64_t until_ns = wall_ns() + left_ns; wall_ns() < until_ns;)
            spin_briefly();
}
