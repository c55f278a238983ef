#include "preload/collector/counts/span_log.h"

#include "proto/array.h"
#include "proto/conventions.h"

#include <math.h>
#include <stdlib.h>

#define BUCKET_RATIO 1.02

size_t most_kept_spans = 20000;

struct span_id {
    uint64_t tid; /* 0 for a scope. */
    uint64_t number;
};

struct span_log span_log_create(void) {
    return (struct span_log){
        .kept_ids = TABLE_SIZED(sizeof(struct span_id), sizeof(struct span_id)),
        .buckets = TABLE_SIZED(offsetof(struct span_row, began_ns), sizeof(struct span_row))};
}

void span_log_clear(struct span_log *log) {
    free(log->kept);
    table_clear(&log->kept_ids);
    table_clear(&log->buckets);
    *log = span_log_create();
}

static struct span_id id_of(const struct span_row *span) {
    return span->marks.path ? (struct span_id){0, span->marks.scope}
                            : (struct span_id){span->tid, span->marks.frame};
}

static void add_to_bucket(struct span_log *log, const struct span_row *span) {
    const struct scope_path *path = scope_path_without_labels(span->marks.path);
    double steps = ceil(log2(fmax(span->total_ns, 1)) / log2(BUCKET_RATIO));
    struct span_row key = {.marks.path = path,
                           .thread_name = path ? NULL : span->thread_name,
                           .tid = path ? 0 : span->tid,
                           .bucket_ns = (int64_t)ceil(pow(BUCKET_RATIO, steps))};
    if (table_count(&log->buckets) >= MOST_SPAN_BUCKETS && !table_find(&log->buckets, &key))
        key = (struct span_row){.marks.path = path ? scope_path_enter(NULL, OTHER_NAME) : NULL,
                                .bucket_ns = key.bucket_ns};
    struct span_row *bucket = table_add(&log->buckets, &key, NULL);
    bucket->count++;
    bucket->total_ns += span->total_ns;
    log->summed_count++;
}

static void sift_up(struct span_row *heap, size_t index, const struct span_row *span) {
    for (; index && heap[(index - 1) / 2].total_ns > span->total_ns; index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = *span;
}

/* Moves the hole at the top down to a leaf, and returns where that is. */
static size_t sink_hole(struct span_row *heap, size_t count) {
    size_t index = 0;
    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && heap[child + 1].total_ns < heap[child].total_ns;
        heap[index] = heap[child];
    }
    return index;
}

void span_log_add(struct span_log *log, const struct span_row *span, bool may_keep) {
    bool is_full = log->kept_count >= most_kept_spans;
    struct span_id id = id_of(span);
    if (!may_keep || (is_full && span->total_ns <= log->kept[0].total_ns) ||
        table_find(&log->kept_ids, &id)) {
        add_to_bucket(log, span);
        return;
    }
    size_t index = log->kept_count;
    if (is_full) {
        struct span_id fastest = id_of(log->kept);
        add_to_bucket(log, log->kept);
        table_remove(&log->kept_ids, table_find(&log->kept_ids, &fastest));
        index = sink_hole(log->kept, log->kept_count);
    } else {
        ARRAY_APPEND(log->kept, log->kept_count, *span);
    }
    sift_up(log->kept, index, span);
    table_add(&log->kept_ids, &id, NULL);
}

bool span_log_keeps_scope(const struct span_log *log, uint64_t scope) {
    return table_find(&log->kept_ids, &(struct span_id){0, scope});
}

bool span_log_keeps_frame(const struct span_log *log, uint64_t tid, uint32_t frame) {
    return table_find(&log->kept_ids, &(struct span_id){tid, frame});
}

struct span_row *span_log_copy(const struct span_log *log, size_t *count) {
    struct span_row *rows =
        XNEWVEC(struct span_row, log->kept_count + table_count(&log->buckets) + 1);
    for (*count = 0; *count < log->kept_count; ++*count)
        rows[*count] = log->kept[*count];
    TABLE_FOR_EACH(const struct span_row, bucket, &log->buckets)
        rows[(*count)++] = *bucket;
    return rows;
}
