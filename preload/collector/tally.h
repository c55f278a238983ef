/* What one host did over a stretch of time: in one window, or since it was loaded. */
#pragma once

#include "preload/collector/sums.h"

struct tally {
    struct window *window; /* NULL for the totals since load. */
    unsigned sources;      /* Bit s: it counts enum source s. */
    struct table sums[SOURCE_COUNT];
    uint64_t records[SOURCE_COUNT], lost_records[SOURCE_COUNT];
    bool has_perf_samples;

    int64_t began_ns;
    int64_t began_cpu_ns; /* The process's clock then; negative if it is not known. */

    /* By lock: waiting that had piled up before the window opened, and is no part of it. It has at
     * most an entry for each of the contention's locks and debts. */
    struct table earlier_waiting;
    struct tally *next;
};

struct tally *tally_create(struct window *window, unsigned sources, int64_t began_cpu_ns);
void tally_destroy(struct tally *tally);

void tally_add(struct tally *tally, enum source source, struct sample_key key, double count,
               double amount);

/* These two are charge_functions. */
void tally_exclude_waiting(void *tally, struct sample_key key, double waits, double delay_ns);
void tally_add_waiting(void *tally, struct sample_key key, double waits, double delay_ns);
