/* A trace's events as trace-event JSON, each followed by a comma. Stacks become nested slices.
 * Runs on the writer's thread. */
#pragma once

#include "preload/collector/output/code_names.h"
#include "preload/collector/trace/trace_event.h"

#include <stdio.h>

struct trace_json {
    int64_t origin_ns;
    enum symbol_detail symbols;
    struct table *slice_names; /* Shared with its copies. */
    struct table tracks;
    size_t open_slices;

    /* To be set before each run of calls, with the modules' binaries being read. */
    FILE *out;
    pid_t pid;
    struct code_names names;
};

struct trace_json trace_json_create(int64_t origin_ns, enum symbol_detail symbols);
void trace_json_destroy(struct trace_json *json);

/* A copy is for ending a trace that goes on, and lasts until trace_json_end_slices. */
struct trace_json trace_json_copy(const struct trace_json *json);
void trace_json_end_slices(struct trace_json *json);

void trace_json_add(struct trace_json *json, const struct trace_event *event);

/* A mark across the whole process. */
void trace_json_add_mark(const struct trace_json *json, const char *text, int64_t time_ns);

/* The one event that has no comma after it. */
void trace_json_add_last(const struct trace_json *json, const char *program);
