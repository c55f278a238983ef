/* One kind of profile of one host, frozen so that the writer's thread can read it while the main
 * thread goes on. Made and destroyed on the main thread. */
#pragma once

#include "preload/collector/hosts/frozen_code.h"
#include "preload/collector/hosts/host.h"
#include "preload/control/settings.h"
#include "proto/conventions.h"

struct snapshot {
    enum kind kind;
    struct table sums;
    struct trace_part *trace_end; /* What a trace has not handed over yet; else NULL. */
    struct span_row *spans;       /* Their began_ns count from the profile's start. */
    size_t span_count;
    bool is_empty;

    pid_t pid;
    bool has_ids; /* Labels for pid and tid. */
    struct frozen_code code;

    int64_t unix_time_ns, duration_ns, period;
    enum symbol_detail symbols;
    char *labels;
    char **comments;
    size_t comment_count;
    char *advice; /* What to change, if there are too few samples; also among the comments. */

    struct snapshot *next;
};

/* `tally` is one of the host's. */
struct snapshot *snapshot_take(const struct host *host, const struct tally *tally, enum kind kind);

__attribute__((format(printf, 2, 3))) void snapshot_comment(struct snapshot *snapshot,
                                                            const char *format, ...);

void snapshot_destroy(struct snapshot *snapshot);
