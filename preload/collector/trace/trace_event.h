/* What the main thread tells the writer's thread about a trace. */
#pragma once

#include "preload/collector/counts/sums.h"

enum trace_event_type {
    /* Stretches of a thread's time. Those of one thread come in order, and never overlap. */
    TRACE_RUNNING,
    TRACE_BLOCKED,
    TRACE_WAIT,

    TRACE_THREAD_NAME,
    TRACE_THREAD_START,
    TRACE_THREAD_END,
    TRACE_HEAP,
    TRACE_FRAME,
    TRACE_SCOPE,
};

struct trace_event {
    uint16_t type, wait; /* enum trace_event_type, enum wait_kind */
    uint32_t tid;
    int64_t began_ns, ended_ns; /* The same, for a moment. */
    struct stack *stack;        /* With a use; NULL unless it is a stretch. */
    union {
        struct {
            /* The end of the thread's last stretch, if the callers that the two have in common
             * are taken to go on through the gap; else 0. */
            int64_t follows_ns;
            place lock;
            int64_t let_go_ns;
            uint32_t holder_tid; /* 0 if none was seen. */
        };
        struct {
            const char *thread_name; /* From thread_name_intern, or NULL. */
            char *span_name;         /* A scope's, from malloc. */
            uint64_t number;         /* Live bytes, a frame's number or a scope's id. */
        };
    };
};

/* Starts zeroed. Owns what its events hold. For the main thread; the writer's may read it. */
struct trace_events {
    struct trace_event *items;
    size_t count;
};

/* Takes its own use of the stack, and its own copy of a scope's name. */
void trace_events_add(struct trace_events *events, const struct trace_event *event);
struct trace_events trace_events_copy(const struct trace_events *events);
void trace_events_clear(struct trace_events *events);
