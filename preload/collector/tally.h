/* What one host did over a stretch of time: in one window, or since it was loaded. */
#pragma once

#include "preload/collector/sums.h"

struct tally {
    struct window *window; /* NULL for the totals since load. */
    source_set sources;
    struct table sums[SOURCE_COUNT];
    uint64_t records[SOURCE_COUNT], lost_records[SOURCE_COUNT];
    bool has_perf_samples;

    int64_t began_ns;
    int64_t began_cpu_ns; /* The process's clock then; negative if it is not known. */

    /* The high-water mark. The sums of SOURCE_PEAK are what has to be added to the live heap to get
     * back to it. */
    double peak_bytes;
    int64_t peak_ns;

    /* By lock: waiting that had piled up before the window opened, and is no part of it. It has at
     * most an entry for each of the contention's locks and debts. */
    struct table earlier_waiting;
    struct tally *next;
};

struct tally *tally_create(struct window *window, source_set sources, int64_t began_cpu_ns);
void tally_destroy(struct tally *tally);

/* Totals count a source from when it is first asked for. */
bool tally_counts(const struct tally *tally, enum source source);

void tally_add(struct tally *tally, enum source source, struct sample_key key, double count,
               double amount);

/* The amount is the part of that stretch of time that the tally has seen. */
void tally_add_stretch(struct tally *tally, enum source source, struct sample_key key, double count,
                       int64_t began_ns, int64_t ended_ns);

/* The live heap has changed by a block, to `live_bytes`. */
void tally_follow_heap(struct tally *tally, struct sample_key key, double objects, double bytes,
                       double live_bytes, int64_t time_ns);

/* These two are charge_functions. */
void tally_exclude_waiting(void *tally, struct sample_key key, double waits, double delay_ns);
void tally_add_waiting(void *tally, struct sample_key key, double waits, double delay_ns);
