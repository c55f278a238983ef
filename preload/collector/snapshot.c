#include "preload/collector/snapshot.h"

#include "preload/collector/cpu_total.h"
#include "preload/collector/handicaps.h"
#include "preload/collector/loop.h"
#include "preload/collector/run.h"
#include "preload/collector/sampling_plan.h"
#include "proto/array.h"
#include "proto/format.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum { FEW_CPU_SAMPLES = 20, FEW_HEAP_SAMPLES = 10 };

void snapshot_comment(struct snapshot *snapshot, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ARRAY_APPEND(snapshot->comments, snapshot->comment_count, vformatted(format, arguments));
    va_end(arguments);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void finish_cpu(struct snapshot *snapshot, const struct host *host,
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
        snapshot_comment(snapshot, "note: %s", shortfall);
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

static void finish_heap(struct snapshot *snapshot, const struct host *host,
                        const struct tally *tally) {
    snapshot->period = run.settings.heap_rate;
    live_heap_add_to(&host->heap, &snapshot->sums, snapshot->has_ids);
    /* What a child inherits and drops at exec is no news. */
    if (table_count(&host->heap.blocks) && !(host->was_forked && host->execd_ns))
        snapshot->is_empty = false;
    char rate[QUANTITY_TEXT_SIZE];
    quantity_format(QUANTITY_BYTES, run.settings.heap_rate, rate);
    snapshot_comment(snapshot, "heap_rate: %s", rate);
    uint64_t unseen = host->untracked_blocks + host->totals->lost_records[SOURCE_HEAP];
    if (unseen || host->losses_seen[LOSS_FREES])
        snapshot_comment(snapshot,
                         "note: the inuse columns are not exact: %llu sampled blocks could not be "
                         "followed and %llu frees were lost",
                         (unsigned long long)unseen,
                         (unsigned long long)host->losses_seen[LOSS_FREES]);
    unsigned long long samples = tally->records[SOURCE_HEAP];
    if (!run.settings.heap_rate && !samples)
        snapshot->advice =
            xstrdup("no heap samples are taken while heap_rate is 0; set it to 512K");
    else if (run.settings.heap_rate == 1 && !samples)
        snapshot->advice = xstrdup("no heap samples: nothing was allocated; record for longer");
    else if (run.settings.heap_rate > 1 && samples < FEW_HEAP_SAMPLES)
        snapshot->advice =
            formatted("%s%llu heap sample%s, at one for every %s allocated; lower heap_rate (1 "
                      "records every allocation)",
                      samples ? "only " : "", samples, plural(samples), rate);
}

static void finish_mutex(struct snapshot *snapshot, const struct host *host,
                         const struct tally *tally) {
    (void)host, (void)tally;
    snapshot->period = 1;
    snapshot_comment(snapshot, "mutex_fraction: %lld", (long long)run.settings.mutex_fraction);
    if (!snapshot->is_empty)
        return;
    snapshot->advice =
        xstrdup(run.settings.mutex_fraction == 1
                    ? "no mutex samples: no thread had to wait for a pthread mutex; if you expect "
                      "contention, record under a load that keeps several threads busy"
                    : "no mutex samples; set mutex_fraction to 1 to keep every wait");
}

static void comment_on_gaps(struct snapshot *snapshot, const struct host *host,
                            const struct tally *tally, enum source source) {
    int64_t late_ns = sampling_plan_counting_since_ns(source) - host->totals->began_ns;
    if (kind_table[snapshot->kind].counts_from_load && late_ns > 0)
        snapshot_comment(snapshot,
                         "note: counted from when it was first asked for, %.1f s after load; list "
                         "it in `profiles` to count from load",
                         (double)late_ns / SECOND_NS);
    if (tally->lost_records[source])
        snapshot_comment(snapshot, "note: %llu samples were lost, and show as [lost]",
                         (unsigned long long)tally->lost_records[source]);
    for (const struct handicap_info *info = handicap_table; info->text; info++)
        if (host->slot->handicaps & info->handicap && info->sources >> source & 1)
            snapshot_comment(snapshot, "note: %s", info->text);
}

struct snapshot *snapshot_take(const struct host *host, const struct tally *tally, enum kind kind) {
    static void (*const finish[SOURCE_COUNT])(struct snapshot *, const struct host *,
                                              const struct tally *) = {
        [SOURCE_CPU] = finish_cpu, [SOURCE_HEAP] = finish_heap, [SOURCE_MUTEX] = finish_mutex};
    enum source source = kind_table[kind].source;
    struct image *image = host->image;
    int64_t duration_ns = now_ns() - tally->began_ns;
    struct snapshot *snapshot = XNEW(struct snapshot);
    *snapshot = (struct snapshot){
        .kind = kind,
        .sums = sums_copy(&tally->sums[source]),
        .is_empty = !tally->records[source],
        .pid = host->pid,
        .has_ids = tally->window != NULL,
        .image = image_use(image),
        .modules = image->module_count
                       ? XDUPVEC(struct module *, image->modules, image->module_count)
                       : NULL,
        .module_count = image->module_count,
        .unix_time_ns = clock_ns(CLOCK_REALTIME) - duration_ns,
        .duration_ns = duration_ns,
        .symbols = run.settings.symbols,
        .labels = xstrdup(run.settings.labels),
    };
    snapshot_comment(snapshot, "command: %s", image->command_line);
    finish[source](snapshot, host, tally);
    comment_on_gaps(snapshot, host, tally, source);
    if (snapshot->advice)
        snapshot_comment(snapshot, "note: %s", snapshot->advice);
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot) {
    sums_clear(&snapshot->sums);
    image_release(snapshot->image);
    for (size_t i = 0; i < snapshot->comment_count; i++)
        free(snapshot->comments[i]);
    free(snapshot->comments);
    free(snapshot->modules);
    free(snapshot->labels);
    free(snapshot->advice);
    free(snapshot);
}
