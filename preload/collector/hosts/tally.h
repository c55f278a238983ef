/* What one host did over a stretch of time: in one window, or since it was loaded. */
#pragma once

#include "preload/collector/counts/span_log.h"

struct tally {
    struct window *window; /* NULL for the totals since load. */
    source_set sources;
    struct table sums[SOURCE_COUNT];
    uint64_t records[SOURCE_COUNT], lost_records[SOURCE_COUNT];
    bool has_perf_samples;
    struct trace *trace; /* Its own; NULL if it has none. */

    int64_t began_ns;
    int64_t ended_ns;      /* 0: it goes on until now. */
    int64_t wall_began_ns; /* Where wall was added later; otherwise 0. */
    int64_t began_cpu_ns;  /* The process's clock then; negative if it is not known. */

    /* The high-water mark. The sums of SOURCE_PEAK are what has to be added to the live heap to get
     * back to it. */
    double peak_bytes, saved_live_bytes;
    int64_t peak_ns;

    struct span_log spans;
    size_t thinned_sums; /* How many were left when the detail of spans was last dropped. */

    /* Not 0: it takes only what is marked with this saved scope, or with one inside it. */
    uint32_t saving;
    struct table inner_savings;

    /* By lock: waiting that had piled up before the window opened, and is no part of it. It has at
     * most an entry for each of the contention's locks and debts. */
    struct table earlier_waiting;
    struct tally *next;
};

struct tally *tally_create(struct window *window, source_set sources, int64_t began_cpu_ns);
void tally_destroy(struct tally *tally);

/* Totals count a source from when it is first asked for. */
bool tally_counts(const struct tally *tally, enum source source);

int64_t tally_since_ns(const struct tally *tally, enum source source);

void tally_take_inner_scope(struct tally *tally, uint32_t saving);
bool tally_takes(const struct tally *tally, const struct span_marks *marks);

/* The key as this tally has it. Totals must stay bounded however many threads and spans come and
 * go.
 */
struct sample_key tally_key(const struct tally *tally, struct sample_key key);

void tally_add_span(struct tally *tally, const struct span_row *span, bool may_keep);

void tally_add(struct tally *tally, enum source source, struct sample_key key, double count,
               double amount);

/* The amount is the part of that stretch of time that the tally has seen. */
void tally_add_stretch(struct tally *tally, enum source source, struct sample_key key, double count,
                       int64_t began_ns, int64_t ended_ns);

/* The live heap has changed by a block, to `live_bytes`. */
void tally_follow_heap(struct tally *tally, const struct sample_key *key, double objects,
                       double bytes, double live_bytes, int64_t time_ns);

/* These two are charge_functions. */
void tally_exclude_waiting(void *tally, struct sample_key key, double waits, double delay_ns);
void tally_add_waiting(void *tally, struct sample_key key, double waits, double delay_ns);
