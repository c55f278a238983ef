/* The spans of a spans profile, grouped by name, with the statistics of each name.
 *
 * Scopes of one name are a group, whichever process they ran in. Frames are a group for each
 * thread, because two loops have nothing in common. */
#pragma once

#include "cli/report/sample_labels.h"
#include "proto/pair_index.h"

struct durations {
    int64_t count, total_ns, median_ns, p99_ns, longest_ns;
    bool has_sums; /* Some spans were not kept one by one, but summed in buckets 2% wide. */
    struct bucket *buckets; /* Private, as is the count. */
    size_t bucket_count;
};

struct span_group {
    const char *name;
    bool is_frame;
    int64_t pid, tid; /* Of frames only, as is the thread. */
    const char *thread;
    struct durations own, base;
};

/* One that was kept. Frames and scopes are numbered apart. */
struct span {
    size_t group;
    int64_t pid, tid, number, start_ns, duration_ns;
    const struct profile_sample *sample;
};

/* Borrows from the profile. */
struct span_table {
    const struct profile *profile;
    struct span_group *groups;
    size_t group_count, frame_group_count;
    struct span *spans; /* Slowest first. None is of the base. */
    size_t span_count;
    struct pair_index group_index; /* Private. */
};

/* The profile must have the columns `spans` and `wall`. */
struct span_table span_table_create(const struct profile *spans);
void span_table_free(struct span_table *table);

/* These return a group's index, or PAIR_NOT_FOUND. */
size_t span_table_scope_group(const struct span_table *table, const char *name);
size_t span_table_frame_group(const struct span_table *table, int64_t pid, int64_t tid);
