/* The spans that ended in one window of one host: the slowest one by one, and the others as counts
 * by name and duration. Touches no globals but the scopes' paths. */
#pragma once

#include "preload/collector/counts/sums.h"

/* A frame has no path. */
struct span_row {
    struct span_marks marks;
    const char *thread_name;
    uint64_t tid, parent;
    int64_t bucket_ns; /* Not 0: this stands for all of its name that are within 2% below that. */

    int64_t began_ns;
    double count, total_ns;
};

enum { MOST_SPAN_BUCKETS = 262144 };

extern size_t most_kept_spans; /* A variable for the tests' sake. */

struct span_log {
    struct span_row *kept; /* A heap, with the fastest first. */
    size_t kept_count;
    struct table kept_ids, buckets;
    uint64_t summed_count;
};

struct span_log span_log_create(void);
void span_log_clear(struct span_log *log);

void span_log_add(struct span_log *log, const struct span_row *span, bool may_keep);

bool span_log_keeps_scope(const struct span_log *log, uint64_t scope);
bool span_log_keeps_frame(const struct span_log *log, uint64_t tid, uint32_t frame);

/* All rows, from malloc. */
struct span_row *span_log_copy(const struct span_log *log, size_t *count);
