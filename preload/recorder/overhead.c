#include "preload/recorder/overhead.h"

#include "preload/control/quantity.h"
#include "preload/recorder/kernel.h"

#define BURST_NS (50 * MILLISECOND_NS)

/* A forked child's CPU clock starts again. */
static int64_t advance(_Atomic uint64_t *clock_ns, uint64_t now_ns) {
    uint64_t before_ns = atomic_exchange(clock_ns, now_ns);
    return now_ns > before_ns ? (int64_t)(now_ns - before_ns) : 0;
}

static int64_t time_since_settled(struct overhead *overhead) {
    int64_t wall_ns = advance(&overhead->settled_ns, monotonic_ns());
    int64_t cpu_ns = advance(&overhead->settled_cpu_ns, cpu_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    return wall_ns > cpu_ns ? wall_ns : cpu_ns;
}

/* The clocks are read only when the debt is high. One thread settles it, and the others go on. */
bool overhead_add(struct overhead *overhead, int64_t cost_ns, int percent) {
    if (!overhead->settled_ns)
        time_since_settled(overhead);
    int64_t debt_ns = atomic_fetch_add(&overhead->debt_ns, cost_ns) + cost_ns;
    if (debt_ns < BURST_NS || !atomic_compare_exchange_strong(&overhead->debt_ns, &debt_ns, 0))
        return true;
    debt_ns -= time_since_settled(overhead) / 100 * percent;
    if (debt_ns > 0)
        overhead->debt_ns += debt_ns < BURST_NS ? debt_ns : BURST_NS;
    return debt_ns < BURST_NS / 2;
}
