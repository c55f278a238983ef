#include "preload/collector/sampling/sampling_plan.h"

#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/requests.h"
#include "preload/collector/sampling/perf_events.h"
#include "preload/collector/windows/windows.h"
#include "proto/format.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

/* The burst covers 100 ms of CPU, of which the first perf event's opening may take a third. */
enum { AUTO_HZ = 100, BURST_HZ = 2500, BURST_SAMPLES = 250, FAST_HZ = 2000 };
#define BURST_QUIET_NS (200 * MILLISECOND_NS)

static struct plan {
    int64_t cpu_period_ns, fast_period_ns, perf_offered, heap_rate, mutex_fraction, block_rate_ns,
        max_depth, counts_threads, requests;
} plan;

static kind_set counting_kinds;
static int burst_samples_left;
static int64_t burst_active_ns, counting_since_ns[SOURCE_COUNT];
static double plan_samples, plan_cpu_ns;

static bool may_use_perf(void) {
    return run.settings.cpu_timer != CPU_TIMER_POSIX && !perf_events_refusal();
}

static int64_t period_for(int64_t hz) {
    int64_t period_ns = hz ? SECOND_NS / hz : 0;
    return period_ns && period_ns < run.tick_ns && !may_use_perf() ? run.tick_ns : period_ns;
}

int64_t sampling_plan_steady_period_ns(void) {
    return period_for(run.settings.cpu_hz == CPU_HZ_AUTO ? AUTO_HZ : run.settings.cpu_hz);
}

void sampling_plan_tell(struct channel *channel) {
    struct controls *controls = &channel->header->controls;
    controls->max_depth = plan.max_depth;
    controls->perf_offered = plan.perf_offered && !channel->ids_are_foreign;
    controls->cpu_period_ns = plan.cpu_period_ns;
    controls->fast_period_ns = plan.fast_period_ns;
    controls->mutex_fraction = plan.mutex_fraction;
    controls->block_rate_ns = plan.block_rate_ns;
    controls->counts_threads = plan.counts_threads;
    controls->requests = plan.requests;
    if (atomic_exchange(&controls->heap_rate, plan.heap_rate) != (uint64_t)plan.heap_rate)
        controls->heap_floor += HEAP_FLOOR_STEP;
}

char *sampling_plan_shortfall(void) {
    const struct settings *settings = &run.settings;
    long long tick_hz = SECOND_NS / run.tick_ns;
    bool wants_more = settings->cpu_hz > tick_hz;
    if (may_use_perf() || (!wants_more && settings->cpu_timer != CPU_TIMER_PERF))
        return NULL;
    if (settings->cpu_timer == CPU_TIMER_POSIX)
        return formatted(
            "the posix timer stops at the kernel's tick rate, %lld Hz; for %lld Hz set "
            "cpu_timer to auto",
            tick_hz, (long long)settings->cpu_hz);
    return formatted("perf events are not allowed here (%s), so the posix timer is used, which "
                     "stops at the kernel's tick rate, %lld Hz; see kernel.perf_event_paranoid and "
                     "any seccomp filter",
                     strerror(perf_events_refusal()), tick_hz);
}

static void report_shortfall(void) {
    static char *last_reported;
    char *shortfall = sampling_plan_shortfall();
    if (shortfall && (!last_reported || strcmp(shortfall, last_reported) != 0))
        log_say("%s", shortfall);
    free(last_reported);
    last_reported = shortfall;
}

static bool is_wanted(enum source source) {
    return kinds_need(counting_kinds, source) || windows_need(source);
}

void sampling_plan_apply(void) {
    const struct settings *settings = &run.settings;
    struct plan wanted = {.max_depth = settings->max_depth,
                          .requests = requests_control(),
                          .counts_threads = is_wanted(SOURCE_THREADCREATE)};
    if (is_wanted(SOURCE_HEAP))
        wanted.heap_rate = settings->heap_rate;
    if (is_wanted(SOURCE_BLOCK))
        wanted.block_rate_ns = settings->block_rate_ns;
    if (is_wanted(SOURCE_MUTEX))
        wanted.mutex_fraction = settings->mutex_fraction;
    if (is_wanted(SOURCE_CPU) && settings->cpu_hz) {
        bool is_burst = settings->cpu_hz == CPU_HZ_AUTO && burst_samples_left;
        wanted.cpu_period_ns = is_burst ? period_for(BURST_HZ) : sampling_plan_steady_period_ns();
        wanted.fast_period_ns = settings->cpu_hz == CPU_HZ_AUTO
                                    ? earlier(wanted.cpu_period_ns, period_for(FAST_HZ))
                                    : wanted.cpu_period_ns;
        wanted.perf_offered = may_use_perf() && (settings->cpu_timer == CPU_TIMER_PERF ||
                                                 wanted.cpu_period_ns < run.tick_ns);
        report_shortfall();
    }
    if (!memcmp(&wanted, &plan, sizeof plan))
        return;
    if (wanted.cpu_period_ns != plan.cpu_period_ns)
        plan_samples = plan_cpu_ns = 0;
    plan = wanted;
    perf_events_configure(plan.cpu_period_ns, plan.perf_offered,
                          plan.fast_period_ns < run.tick_ns ? plan.fast_period_ns : 0);
    for (struct channel *channel = channels; channel; channel = channel->next)
        sampling_plan_tell(channel);
}

void sampling_plan_begin_burst(void) {
    burst_samples_left = BURST_SAMPLES;
    burst_active_ns = now_ns();
}

void sampling_plan_count(uint64_t weight_ns) {
    plan_samples++;
    plan_cpu_ns += (double)weight_ns;
    if (burst_samples_left) {
        burst_samples_left--;
        burst_active_ns = now_ns();
    }
}

bool sampling_plan_is_bursting(void) {
    return burst_samples_left && plan.perf_offered && now_ns() - burst_active_ns < BURST_QUIET_NS;
}

void sampling_plan_start_counting(kind_set kinds) {
    kinds |= (run.settings.heap_growth != 0) << KIND_HEAP;
    counting_kinds |= kinds_counting(kinds);
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        if ((kinds_sources(kinds) >> source & 1 || kinds_need(counting_kinds, source)) &&
            !counting_since_ns[source])
            counting_since_ns[source] = now_ns();
}

int64_t sampling_plan_counting_since_ns(enum source source) {
    return counting_since_ns[source];
}

int64_t sampling_plan_achieved_hz(void) {
    return plan_cpu_ns > 0 ? (int64_t)(plan_samples * SECOND_NS / plan_cpu_ns + 0.5) : 0;
}

const char *sampling_plan_timer(void) {
    return !plan.cpu_period_ns ? "off" : plan.perf_offered ? "perf" : "posix";
}
