#include "preload/collector/windows/snapshot_kinds.h"

#include "preload/collector/base/run.h"
#include "proto/format.h"

#include <libiberty/libiberty.h>
#include <math.h>

enum { FEW_HEAP_SAMPLES = 10, PEAK_STANDARD_ERRORS = 4 };

static void add_live_heap(struct snapshot *snapshot, const struct host *host,
                          const struct tally *tally, enum column column) {
    snapshot->period = run.settings.heap_rate;
    live_heap_add_to(&host->heap, &snapshot->sums, column, tally);
    /* What a child inherits and drops at exec is no news. */
    if (table_count(&snapshot->sums) && !(host->was_forked && host->execd_ns))
        snapshot->is_empty = false;
    char rate[QUANTITY_TEXT_SIZE];
    quantity_format(QUANTITY_BYTES, run.settings.heap_rate, rate);
    snapshot_comment(snapshot, "heap_rate: %s", rate);
    uint64_t unseen = host->untracked_blocks + host->totals->lost_records[SOURCE_HEAP];
    if (unseen || host->losses_seen[LOSS_FREES])
        snapshot_comment(
            snapshot,
            COMMENT_NOTE "the inuse columns are not exact: %llu sampled blocks could not be "
                         "followed and %llu frees were lost",
            (unsigned long long)unseen, (unsigned long long)host->losses_seen[LOSS_FREES]);
}

void snapshot_finish_heap(struct snapshot *snapshot, const struct host *host,
                          const struct tally *tally) {
    add_live_heap(snapshot, host, tally, COLUMN_LIVE_COUNT);
    char rate[QUANTITY_TEXT_SIZE];
    quantity_format(QUANTITY_BYTES, run.settings.heap_rate, rate);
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

/* Of the estimate of the live bytes in these sums. */
static double standard_error(const struct table *sums) {
    double variance = 0;
    TABLE_FOR_EACH(const struct sum, sum, sums) {
        double objects = sum->values[COLUMN_COUNT], bytes = sum->values[COLUMN_AMOUNT];
        if (objects < 0.5 || bytes < 1)
            continue;
        double size = fmin(bytes / objects, 0x1p62);
        variance += bytes * size * (allocation_weight((uint64_t)size, run.settings.heap_rate) - 1);
    }
    return sqrt(variance);
}

void snapshot_finish_peak(struct snapshot *snapshot, const struct host *host,
                          const struct tally *tally) {
    add_live_heap(snapshot, host, tally, COLUMN_COUNT);
    double bytes = sums_total(&snapshot->sums, COLUMN_AMOUNT);
    double overshoot = PEAK_STANDARD_ERRORS * standard_error(&snapshot->sums);
    int64_t since_ns = tally_since_ns(tally, SOURCE_PEAK);
    int64_t after_ns = (tally->peak_ns > since_ns ? tally->peak_ns : since_ns) - tally->began_ns;
    snapshot_comment(snapshot, "peak: %.1f MiB, %.3f s after %s", bytes / (1 << 20),
                     (double)after_ns / SECOND_NS, tally->window ? "the window opened" : "load");
    if (!run.settings.heap_rate)
        snapshot->advice =
            xstrdup("no heap samples are taken while heap_rate is 0; set it to 512K");
    else if (overshoot > bytes / 10 || (run.settings.heap_rate > 1 && !bytes))
        snapshot->advice = formatted("the peak is the highest of many estimates, and may be off by "
                                     "%.1f MiB; lower heap_rate (1 records every allocation)",
                                     fmax(overshoot, (double)run.settings.heap_rate) / (1 << 20));
}
