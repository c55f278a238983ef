/* One host's timeline in one window. It goes to the writer's thread in parts, as it grows; one that
 * stays small costs no file and no hand-over until it is written. */
#pragma once

#include "preload/collector/counts/sums.h"

struct host;
struct host_thread;

struct trace_options {
    int64_t origin_ns; /* Time 0, before which nothing is shown. The same for all of a window. */
    bool is_fetch;     /* It must not make the output folder. */
    bool is_filtered;  /* It gets only some of each thread's samples, so gaps are left open. */
};

/* Takes `symbols` and `trace_limit` as they are now. `host` must outlast it. */
struct trace *trace_open(const struct host *host, struct trace_options options);

/* Writes nothing: a snapshot does that. Accepts NULL. */
void trace_close(struct trace *trace);

/* A CPU sample, taken at the time of the host's current record. */
void trace_add_sample(struct trace *trace, struct sample_key key, double weight_ns);

/* Keeps the waits of SOURCE_BLOCK and the blocked time of SOURCE_WALL. */
void trace_add_stretch(struct trace *trace, enum source source, struct sample_key key,
                       int64_t began_ns, int64_t ended_ns);

void trace_follow_heap(struct trace *trace, double live_bytes, int64_t time_ns);

struct trace_span {
    const char *name; /* A scope's; it is copied. NULL for a frame. */
    uint64_t number;  /* The scope's id, or the frame's number. */
    uint32_t tid;
    int64_t began_ns, ended_ns;
};

/* A thread's frames must come in order. Scopes may come in any, and overlap. */
void trace_add_span(struct trace *trace, const struct trace_span *span);

/* These two are for all of the host's traces. A start is at the time of the host's current
 * record; an end comes after the thread's last stretch. */
void traces_start_thread(const struct host *host, const struct host_thread *thread);
void traces_end_thread(const struct host *host, const struct host_thread *thread, int64_t time_ns);
