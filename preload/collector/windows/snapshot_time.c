#include "preload/collector/windows/snapshot_kinds.h"

#include "preload/collector/base/run.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/sampling/wall_watch.h"
#include "preload/collector/windows/cpu_total.h"
#include "preload/collector/windows/wall_total.h"
#include "proto/format.h"

#include <libiberty/libiberty.h>
#include <math.h>
#include <stdlib.h>

enum { FEW_CPU_SAMPLES = 20 };

void snapshot_finish_cpu(struct snapshot *snapshot, const struct host *host,
                         const struct tally *tally) {
    snapshot->period = sampling_plan_steady_period_ns();
    snapshot->is_empty &= !cpu_total_match(&snapshot->sums, host, tally, snapshot->period);
    unsigned long long samples = llround(sums_total(&snapshot->sums, COLUMN_COUNT));
    double cpu_ns = sums_total(&snapshot->sums, COLUMN_AMOUNT);
    char rate[QUANTITY_TEXT_SIZE];
    snapshot_comment(snapshot, "cpu timer: %s; cpu_hz: %s; achieved: %.0f Hz",
                     tally->has_perf_samples ? "perf and posix" : "posix",
                     run.settings.cpu_hz == CPU_HZ_AUTO
                         ? "auto"
                         : quantity_format(QUANTITY_COUNT, run.settings.cpu_hz, rate),
                     cpu_ns > 0 ? (double)samples * SECOND_NS / cpu_ns : 0);
    char *shortfall = sampling_plan_shortfall();
    if (shortfall)
        snapshot_comment(snapshot, COMMENT_NOTE "%s", shortfall);
    free(shortfall);
    if (samples >= FEW_CPU_SAMPLES)
        return;
    if (!run.settings.cpu_hz)
        snapshot->advice = xstrdup("no CPU samples are taken while cpu_hz is 0; set it to auto");
    else
        snapshot->advice =
            formatted("%s%llu CPU sample%s, too few to go by: %s used %.0f ms of CPU in %.0f ms; "
                      "give it more "
                      "work, record for longer, or raise cpu_hz",
                      samples ? "only " : "", samples, plural(samples), host->image->program,
                      cpu_ns / MILLISECOND_NS, (double)snapshot->duration_ns / MILLISECOND_NS);
}

void snapshot_finish_wall(struct snapshot *snapshot, const struct host *host,
                          const struct tally *tally) {
    snapshot->period = wall_watch_period_ns();
    int64_t end_ns = host->execd_ns ? host->execd_ns
                                    : tally_since_ns(tally, SOURCE_WALL) + snapshot->duration_ns;
    snapshot->is_empty = !wall_total_match(&snapshot->sums, host, tally, end_ns);
    snapshot_comment(snapshot, "wall_hz: %s%.0f",
                     run.settings.wall_hz == WALL_HZ_AUTO ? "auto; last " : "",
                     (double)SECOND_NS / (double)snapshot->period);
    if (tally->wall_began_ns)
        snapshot_comment(snapshot,
                         "wall is recorded from the first span, %.3f s after the window opened",
                         (double)(tally->wall_began_ns - tally->began_ns) / SECOND_NS);
    snapshot_explain_invisible(snapshot, host);
    if (!run.settings.cpu_hz)
        snapshot->advice =
            xstrdup("running threads have no stacks while cpu_hz is 0; set it to auto");
}

void snapshot_finish_spans(struct snapshot *snapshot, const struct host *host,
                           const struct tally *tally) {
    (void)host;
    snapshot->period = 1;
    snapshot->spans = span_log_copy(&tally->spans, &snapshot->span_count);
    for (size_t i = 0; i < snapshot->span_count; i++)
        snapshot->spans[i].began_ns -= tally->began_ns;
    if (tally->spans.summed_count)
        snapshot_comment(snapshot, "%llu faster spans are summed by name and duration",
                         (unsigned long long)tally->spans.summed_count);
    if (snapshot->is_empty)
        snapshot->advice =
            xstrdup("no span ended; set frame, scope or requests, or mark them with libprof.h");
}
