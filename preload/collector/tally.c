#include "preload/collector/tally.h"

#include "preload/collector/loop.h"
#include "preload/collector/sampling_plan.h"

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
    return tally;
}

void tally_destroy(struct tally *tally) {
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        sums_clear(&tally->sums[source]);
    table_clear(&tally->earlier_waiting);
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

void tally_add(struct tally *tally, enum source source, struct sample_key key, double count,
               double amount) {
    if (!tally_counts(tally, source))
        return;
    uint64_t address = place_address(key.lock);
    struct earlier_waiting *earlier =
        source == SOURCE_MUTEX ? table_find(&tally->earlier_waiting, &address) : NULL;
    if (earlier) {
        pay_off(&earlier->waits, &count);
        pay_off(&earlier->delay_ns, &amount);
    }
    if (!tally->window) /* Totals must stay bounded however many threads come and go. */
        key.tid = 0;
    tally->records[source]++;
    sums_add(&tally->sums[source], key, COLUMN_COUNT, count, amount);
}

void tally_add_stretch(struct tally *tally, enum source source, struct sample_key key, double count,
                       int64_t began_ns, int64_t ended_ns) {
    double from_ns = fmax((double)tally->began_ns, (double)sampling_plan_counting_since_ns(source));
    double whole_ns = (double)ended_ns - (double)began_ns;
    double seen_ns = fmin((double)ended_ns - from_ns, whole_ns);
    /* A wait is one wait however little of it was seen; looks come with time. */
    if (seen_ns > 0)
        tally_add(tally, source, key, source == SOURCE_BLOCK ? count : count * seen_ns / whole_ns,
                  seen_ns);
}

void tally_follow_heap(struct tally *tally, struct sample_key key, double objects, double bytes,
                       double live_bytes, int64_t time_ns) {
    if (!tally_counts(tally, SOURCE_PEAK))
        return;
    if (!tally->peak_ns) {
        tally->peak_bytes = live_bytes - bytes;
        tally->peak_ns = tally->began_ns;
    }
    if (live_bytes < tally->peak_bytes + 0.5) {
        tally_add(tally, SOURCE_PEAK, key, -objects, -bytes);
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
