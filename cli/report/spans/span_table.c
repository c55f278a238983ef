#include "cli/report/spans/span_table.h"

#include <stdlib.h>
#include <string.h>

#include "proto/array.h"

/* Stands where a frame's group has its pid. */
enum { SCOPE_GROUP = -1 };

struct bucket {
    int64_t duration_ns, count;
};

size_t span_table_scope_group(const struct span_table *table, const char *name) {
    return pair_index_find(&table->group_index, SCOPE_GROUP,
                           profile_find_string(table->profile, name));
}

size_t span_table_frame_group(const struct span_table *table, int64_t pid, int64_t tid) {
    return pair_index_find(&table->group_index, pid, tid);
}

/* Another run has other ids, so its frames go by the name of their thread. */
static size_t frame_group_named(const struct span_table *table, const char *thread) {
    for (size_t i = 0; i < table->group_count; i++)
        if (table->groups[i].is_frame && strcmp(table->groups[i].thread, thread) == 0)
            return i;
    return PAIR_NOT_FOUND;
}

static size_t group_of(struct span_table *table, const struct span_keys *keys,
                       const struct profile_sample *sample, bool is_base) {
    const char **strings = table->profile->strings;
    profile_string scope = sample_text(sample, keys->scope);
    struct span_group group = {.name = scope ? strings[scope] : "frame", .is_frame = !scope};
    if (group.is_frame) {
        group.pid = sample_number(sample, keys->pid);
        group.tid = sample_number(sample, keys->tid);
        group.thread = strings[sample_text(sample, keys->thread)];
    }
    size_t place = is_base && !scope ? frame_group_named(table, group.thread) : PAIR_NOT_FOUND;
    if (place == PAIR_NOT_FOUND)
        place = scope ? pair_index_add(&table->group_index, SCOPE_GROUP, scope)
                      : pair_index_add(&table->group_index, group.pid, group.tid);
    if (place == table->group_count) {
        ARRAY_APPEND(table->groups, table->group_count, group);
        table->frame_group_count += group.is_frame;
    }
    return place;
}

static void add_samples(struct span_table *table, bool of_base) {
    const struct profile *profile = table->profile;
    struct span_keys keys = span_keys_of(profile);
    profile_string base_key = profile_find_string(profile, BASE_LABEL);
    int count_column = profile_find_sample_type(profile, "spans");
    int time_column = profile_find_sample_type(profile, "wall");
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        int64_t count = profile_value_magnitude(sample->values[count_column]);
        int64_t total_ns = profile_value_magnitude(sample->values[time_column]);
        if (count == 0 || (sample_label(sample, base_key) != NULL) != of_base)
            continue;
        size_t place = group_of(table, &keys, sample, of_base);
        struct span_group *group = &table->groups[place];
        struct durations *durations = of_base ? &group->base : &group->own;
        bool was_kept = sample_label(sample, keys.start);
        durations->count = profile_value_sum(durations->count, count);
        durations->total_ns = profile_value_sum(durations->total_ns, total_ns);
        durations->has_sums |= !was_kept;
        ARRAY_APPEND(durations->buckets, durations->bucket_count,
                     ((struct bucket){total_ns / count, count}));
        struct span span = {place,
                            sample_number(sample, keys.pid),
                            sample_number(sample, keys.tid),
                            sample_number(sample, group->is_frame ? keys.frame : keys.span),
                            sample_number(sample, keys.start),
                            total_ns / count,
                            sample};
        if (was_kept && !of_base)
            ARRAY_APPEND(table->spans, table->span_count, span);
    }
}

static int compare_buckets(const void *left, const void *right) {
    const struct bucket *a = left, *b = right;
    return ARRAY_ORDER(a->duration_ns, b->duration_ns);
}

/* The duration of the span at that rank, counted from 1 at the quickest. */
static int64_t duration_at(const struct durations *durations, int64_t rank) {
    const struct bucket *bucket = durations->buckets;
    while ((rank -= bucket->count) > 0)
        bucket++;
    return bucket->duration_ns;
}

static void find_percentiles(struct durations *durations) {
    if (durations->count == 0)
        return;
    qsort(durations->buckets, durations->bucket_count, sizeof(struct bucket), compare_buckets);
    durations->median_ns = duration_at(durations, durations->count - durations->count / 2);
    durations->p99_ns = duration_at(durations, durations->count - durations->count / 100);
    durations->longest_ns = durations->buckets[durations->bucket_count - 1].duration_ns;
}

static int compare_slowest_first(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    int by_duration = ARRAY_ORDER(b->duration_ns, a->duration_ns);
    return by_duration ? by_duration : ARRAY_ORDER(a->sample, b->sample);
}

struct span_table span_table_create(const struct profile *spans) {
    struct span_table table = {.profile = spans};
    add_samples(&table, false);
    add_samples(&table, true);
    for (size_t i = 0; i < table.group_count; i++) {
        find_percentiles(&table.groups[i].own);
        find_percentiles(&table.groups[i].base);
    }
    if (table.span_count > 0)
        qsort(table.spans, table.span_count, sizeof *table.spans, compare_slowest_first);
    return table;
}

void span_table_free(struct span_table *table) {
    for (size_t i = 0; i < table->group_count; i++) {
        free(table->groups[i].own.buckets);
        free(table->groups[i].base.buckets);
    }
    free(table->groups);
    free(table->spans);
    pair_index_free(&table->group_index);
}
