#include "preload/collector/hosts/handicaps.h"

#include "preload/collector/base/log.h"
#include "preload/collector/sampling/sampling_plan.h"

enum {
    FROM_ALLOCATIONS = 1u << SOURCE_HEAP | 1u << SOURCE_PEAK,
    FROM_SIGNALS = 1u << SOURCE_CPU | 1u << SOURCE_WALL | 1u << SOURCE_THREADS,
};

const struct handicap_info handicap_table[] = {
    {HANDICAP_NO_LIBUNWIND, ~0u,
     "libunwind cannot be loaded, so stacks follow frame pointers and may be short or skip "
     "callers; install it (libunwind8 on Debian) for whole stacks"},
    {HANDICAP_OWN_MALLOC, FROM_ALLOCATIONS,
     "malloc is defined in the executable, or in a library preloaded before libprof.so, so the "
     "heap profile does not see it"},
    {HANDICAP_NO_TIMER, FROM_SIGNALS,
     "a thread could not get a CPU timer (see `ulimit -i` and any seccomp filter); it is sampled "
     "only where perf events are allowed"},
    {HANDICAP_NO_SIGNALS, FROM_SIGNALS,
     "the program has confined itself with seccomp so tightly that CPU sampling had to stop"},
    {0},
};

static bool affects_a_profile(const struct handicap_info *info) {
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        if (info->sources >> source & 1 && sampling_plan_counting_since_ns(source))
            return true;
    return false;
}

void handicaps_report_refusal(const char *program) {
    static bool is_reported;
    if (!is_reported)
        log_say("%s runs unprofiled, and others may: the collector cannot map its memory; see "
                "`ulimit -n`, `-v` and `-f`",
                program);
    is_reported = true;
}

void handicaps_report(const struct host *host) {
    static unsigned reported;
    static bool has_refused_forks;
    unsigned fresh = host->slot->handicaps & ~reported;
    for (const struct handicap_info *info = handicap_table; fresh && info->text; info++) {
        if (fresh & info->handicap && affects_a_profile(info)) {
            reported |= info->handicap;
            log_say("%s: %s", host->image->program, info->text);
        }
    }
    if (host->channel->header->forks_refused && !has_refused_forks) {
        has_refused_forks = true;
        log_say("%s: some forked children run unprofiled: there is room for %zu at once",
                host->image->program, host->channel->slot_count - 1);
    }
}
