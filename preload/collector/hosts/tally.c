#include "preload/collector/hosts/tally.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/trace/trace.h"

#include <libiberty/libiberty.h>
#include <math.h>
#include <stdlib.h>

struct earlier_waiting {
    uint64_t lock_address;
    double waits, delay_ns;
};

struct tally *tally_create(struct window *window, source_set sources, int64_t began_cpu_ns) {
    struct tally *tally = XCNEW(struct tally);
    tally->window = window;
    tally->sources = sources;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        tally->sums[source] = NO_SUMS;
    tally->began_ns = now_ns();
    tally->began_cpu_ns = began_cpu_ns;
    tally->earlier_waiting = TABLE_OF(struct earlier_waiting, lock_address);
    tally->spans = span_log_create();
    tally->inner_savings = (struct table)TABLE_SIZED(sizeof tally->saving, sizeof tally->saving);
    return tally;
}

void tally_destroy(struct tally *tally) {
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        sums_clear(&tally->sums[source]);
    table_clear(&tally->earlier_waiting);
    trace_close(tally->trace);
    table_clear(&tally->inner_savings);
    span_log_clear(&tally->spans);
    free(tally);
}

static void pay_off(double *earlier, double *amount) {
    double paid = fmin(*earlier, *amount);
    *earlier -= paid;
    *amount -= paid;
}

bool tally_counts(const struct tally *tally, enum source source) {
    return tally->sources >> source & 1 &&
           (tally->window || sampling_plan_counting_since_ns(source));
}

int64_t tally_since_ns(const struct tally *tally, enum source source) {
    int64_t asked_ns = !tally->window          ? sampling_plan_counting_since_ns(source)
                       : source == SOURCE_WALL ? tally->wall_began_ns
                                               : 0;
    return asked_ns > tally->began_ns ? asked_ns : tally->began_ns;
}

void tally_take_inner_scope(struct tally *tally, uint32_t saving) {
    table_add(&tally->inner_savings, &saving, NULL);
}

bool tally_takes(const struct tally *tally, const struct span_marks *marks) {
    return !tally->saving || marks->saving == tally->saving ||
           table_find(&tally->inner_savings, &marks->saving);
}

struct sample_key tally_key(const struct tally *tally, struct sample_key key) {
    if (!tally->window) {
        key.tid = 0;
        key.marks = (struct span_marks){.path = key.marks.path};
    }
    return key;
}

void tally_add_span(struct tally *tally, const struct span_row *span, bool may_keep) {
    if (!tally_takes(tally, &span->marks))
        return;
    tally->records[SOURCE_SPANS]++;
    span_log_add(&tally->spans, span, may_keep);
    const struct span_marks *marks = &span->marks;
    if (tally->trace)
        trace_add_span(tally->trace,
                       &(struct trace_span){marks->path ? marks->path->name : NULL,
                                            marks->path ? marks->scope : marks->frame,
                                            (uint32_t)span->tid, span->began_ns,
                                            span->began_ns + (int64_t)span->total_ns});
}

void tally_add(struct tally *tally, enum source source, struct sample_key key, double count,
               double amount) {
    if (tally->trace && key.state == STATE_RUNNING && tally_takes(tally, &key.marks))
        trace_add_sample(tally->trace, key, amount);
    if (!tally_counts(tally, source) || !tally_takes(tally, &key.marks))
        return;
    uint64_t address = place_address(key.lock);
    struct earlier_waiting *earlier =
        source == SOURCE_MUTEX ? table_find(&tally->earlier_waiting, &address) : NULL;
    if (earlier) {
        pay_off(&earlier->waits, &count);
        pay_off(&earlier->delay_ns, &amount);
    }
    tally->records[source]++;
    sums_add(&tally->sums[source], tally_key(tally, key), COLUMN_COUNT, count, amount);
}

void tally_add_stretch(struct tally *tally, enum source source, struct sample_key key, double count,
                       int64_t began_ns, int64_t ended_ns) {
    if (tally->trace && tally_takes(tally, &key.marks))
        trace_add_stretch(tally->trace, source, key, began_ns, ended_ns);
    double from_ns = (double)tally_since_ns(tally, source);
    double whole_ns = (double)ended_ns - (double)began_ns;
    double seen_ns = fmin((double)ended_ns - from_ns, whole_ns);
    /* A wait is one wait however little of it was seen; looks come with time. */
    if (seen_ns > 0)
        tally_add(tally, source, key, source == SOURCE_BLOCK ? count : count * seen_ns / whole_ns,
                  seen_ns);
}

void tally_follow_heap(struct tally *tally, const struct sample_key *key, double objects,
                       double bytes, double live_bytes, int64_t time_ns) {
    if (tally->trace)
        trace_follow_heap(tally->trace, live_bytes, time_ns);
    if (!tally_counts(tally, SOURCE_PEAK) || !tally_takes(tally, &key->marks))
        return;
    if (tally->saving)
        live_bytes = tally->saved_live_bytes += bytes;
    if (!tally->peak_ns) {
        tally->peak_bytes = live_bytes - bytes;
        tally->peak_ns = tally->began_ns;
    }
    if (live_bytes < tally->peak_bytes + 0.5) {
        tally_add(tally, SOURCE_PEAK, *key, -objects, -bytes);
        return;
    }
    tally->peak_bytes = live_bytes;
    tally->peak_ns = time_ns;
    tally->records[SOURCE_PEAK]++;
    sums_clear(&tally->sums[SOURCE_PEAK]);
}

void tally_exclude_waiting(void *tally, struct sample_key key, double waits, double delay_ns) {
    uint64_t address = place_address(key.lock);
    struct earlier_waiting *earlier =
        table_add(&((struct tally *)tally)->earlier_waiting, &address, NULL);
    earlier->waits += waits;
    earlier->delay_ns += delay_ns;
}

void tally_add_waiting(void *tally, struct sample_key key, double waits, double delay_ns) {
    tally_add(tally, SOURCE_MUTEX, key, waits, delay_ns);
}
