#include "preload/collector/trace/trace_event.h"

#include "proto/array.h"

#include <stdlib.h>

void trace_events_add(struct trace_events *events, const struct trace_event *event) {
    struct trace_event own = *event;
    if (own.stack)
        stack_use(own.stack);
    if (own.type == TRACE_SCOPE)
        own.span_name = xstrdup(own.span_name);
    ARRAY_APPEND(events->items, events->count, own);
}

struct trace_events trace_events_copy(const struct trace_events *events) {
    struct trace_events copy = {0};
    for (size_t i = 0; i < events->count; i++)
        trace_events_add(&copy, &events->items[i]);
    return copy;
}

void trace_events_clear(struct trace_events *events) {
    for (size_t i = 0; i < events->count; i++) {
        const struct trace_event *event = &events->items[i];
        stack_release(event->stack);
        if (event->type == TRACE_SCOPE)
            free(event->span_name);
    }
    free(events->items);
    *events = (struct trace_events){0};
}
