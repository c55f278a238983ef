/* What each kind adds to a snapshot that has its tally's sums: the values that are worked out last,
 * the period, comments and advice. For snapshot.c. */
#pragma once

#include "preload/collector/windows/snapshot.h"

typedef void snapshot_finisher(struct snapshot *snapshot, const struct host *host,
                               const struct tally *tally);

/* snapshot_time.c */
snapshot_finisher snapshot_finish_cpu, snapshot_finish_wall, snapshot_finish_spans;

/* snapshot_memory.c */
snapshot_finisher snapshot_finish_heap, snapshot_finish_peak;

/* snapshot_threads.c */
snapshot_finisher snapshot_finish_mutex, snapshot_finish_block, snapshot_finish_threadcreate,
    snapshot_finish_threads;

/* trace.c */
snapshot_finisher snapshot_finish_trace;

/* Explains [not visible], if the snapshot has it. */
void snapshot_explain_invisible(struct snapshot *snapshot, const struct host *host);

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
