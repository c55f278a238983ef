/* A trace as it is being written: compressed part by part into a spool, up to its size limit. */
#pragma once

#include "preload/collector/base/spool.h"
#include "preload/collector/trace/trace_event.h"
#include "preload/collector/windows/snapshot.h"

/* For the main thread. */

struct trace_file *trace_file_create(int64_t origin_ns, bool is_fetch);
void trace_file_release(struct trace_file *file);

/* Where its size has cut it off; NEVER if it has not. */
int64_t trace_file_end_ns(const struct trace_file *file);

/* Takes over the events, and leaves `events` empty. */
struct trace_part *trace_part_create(struct trace_file *file, const struct host *host,
                                     struct trace_events *events);
void trace_part_destroy(struct trace_part *part); /* Accepts NULL. */

/* Whether the events that wait in all parts are few enough to add to. */
bool trace_parts_have_room(void);

/* For the writer's thread. */

void trace_part_write(const struct trace_part *part);

/* One gzipped JSON text of the snapshots' traces, from `first` up to `end`. The traces may go on
 * afterwards. */
struct spool trace_file_encode(const struct snapshot *first, const struct snapshot *end);
