#include "preload/collector/windows/snapshot.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/handicaps.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/trace/trace_file.h"
#include "preload/collector/windows/snapshot_kinds.h"
#include "proto/array.h"
#include "proto/format.h"

#include <stdarg.h>
#include <stdlib.h>

void snapshot_comment(struct snapshot *snapshot, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ARRAY_APPEND(snapshot->comments, snapshot->comment_count, vformatted(format, arguments));
    va_end(arguments);
}

static void comment_on_gaps(struct snapshot *snapshot, const struct host *host,
                            const struct tally *tally, enum source source) {
    int64_t late_ns = sampling_plan_counting_since_ns(source) - host->totals->began_ns;
    if (kind_table[snapshot->kind].counts_from_load && late_ns > 0)
        snapshot_comment(snapshot,
                         COMMENT_NOTE
                         "counted from when it was first asked for, %.1f s after load; list "
                         "it in `profiles` to count from load",
                         (double)late_ns / SECOND_NS);
    if (tally->lost_records[source] && source == SOURCE_SPANS)
        snapshot_comment(snapshot,
                         COMMENT_NOTE
                         "%llu spans came too fast for the collector, or were left open by "
                         "the thousand; they are left out",
                         (unsigned long long)tally->lost_records[source]);
    else if (tally->lost_records[source])
        snapshot_comment(snapshot, COMMENT_NOTE "%llu samples were lost, and show as [lost]",
                         (unsigned long long)tally->lost_records[source]);
    for (const struct handicap_info *info = handicap_table; info->text; info++)
        if (host->slot->handicaps & info->handicap && info->sources >> source & 1)
            snapshot_comment(snapshot, COMMENT_NOTE "%s", info->text);
}

struct snapshot *snapshot_take(const struct host *host, const struct tally *tally, enum kind kind) {
    static snapshot_finisher *const finish[SOURCE_COUNT] = {
        [SOURCE_CPU] = snapshot_finish_cpu,
        [SOURCE_WALL] = snapshot_finish_wall,
        [SOURCE_HEAP] = snapshot_finish_heap,
        [SOURCE_PEAK] = snapshot_finish_peak,
        [SOURCE_MUTEX] = snapshot_finish_mutex,
        [SOURCE_BLOCK] = snapshot_finish_block,
        [SOURCE_THREADCREATE] = snapshot_finish_threadcreate,
        [SOURCE_SPANS] = snapshot_finish_spans,
        [SOURCE_THREADS] = snapshot_finish_threads,
        [SOURCE_TRACE] = snapshot_finish_trace,
    };
    enum source source = kind_table[kind].source;
    struct image *image = host->image;
    int64_t time_ns = now_ns(), ended_ns = tally->ended_ns ? tally->ended_ns : time_ns;
    int64_t began_ns = kind_table[kind].is_instant ? ended_ns : tally_since_ns(tally, source);
    struct snapshot *snapshot = XNEW(struct snapshot);
    *snapshot = (struct snapshot){
        .kind = kind,
        .sums = sums_copy(&tally->sums[source]),
        .is_empty = !tally->records[source],
        .pid = host->pid,
        .has_ids = tally->window || kind_table[kind].is_instant,
        .code = frozen_code_take(image, NULL),
        .unix_time_ns = clock_ns(CLOCK_REALTIME) - (time_ns - began_ns),
        .duration_ns = ended_ns > began_ns ? ended_ns - began_ns : 0,
        .symbols = run.settings.symbols,
        .labels = xstrdup(run.settings.labels),
    };
    snapshot_comment(snapshot, COMMENT_COMMAND "%s", image->command_line);
    finish[source](snapshot, host, tally);
    jit_maps_attach(snapshot, host);
    if (!kind_table[kind].is_instant)
        spans_drop_detail(host, tally, &snapshot->sums);
    comment_on_gaps(snapshot, host, tally, source);
    if (snapshot->advice)
        snapshot_comment(snapshot, COMMENT_NOTE "%s", snapshot->advice);
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot) {
    sums_clear(&snapshot->sums);
    trace_part_destroy(snapshot->trace_end);
    frozen_code_release(&snapshot->code);
    for (size_t i = 0; i < snapshot->comment_count; i++)
        free(snapshot->comments[i]);
    free(snapshot->comments);
    free(snapshot->spans);
    free(snapshot->labels);
    free(snapshot->advice);
    free(snapshot);
}
