#include "preload/collector/commands/allocator_report.h"

#include "proto/format.h"
#include "proto/value_format.h"

#include <stdlib.h>

static const struct {
    const char *name, *reason;
} states[REQUEST_STATE_COUNT] = {
    [REQUEST_PENDING] = {"pending", "pending until the program next allocates"},
    [REQUEST_DONE] = {"done", NULL},
    [REQUEST_FORBIDDEN] = {"forbidden", "the program's seccomp filter forbids what it would call"},
    [REQUEST_UNSAFE] = {"unsupported", "its fork may have left the allocator locked"},
    [REQUEST_FAILED] = {"failed", "mallctl refused"},
    [REQUEST_UNSUPPORTED] = {"unsupported", "only glibc's allocator and jemalloc can be asked"},
    [REQUEST_ENDED] = {"ended", "the program ended first"},
};

static const struct {
    const char *name, *key;
} measures[FIGURE_COUNT] = {
    [FIGURE_ALLOCATED] = {"allocated", "heap_allocated_bytes"},
    [FIGURE_FREE] = {"free", "heap_free_bytes"},
    [FIGURE_ACTIVE] = {"active", "heap_active_bytes"},
    [FIGURE_METADATA] = {"metadata", "heap_metadata_bytes"},
    [FIGURE_RESIDENT] = {"resident", "heap_resident_bytes"},
    [FIGURE_MAPPED] = {"mapped", "heap_mapped_bytes"},
    [FIGURE_RETAINED] = {"retained", "heap_retained_bytes"},
};

/* Returns the allocator's name. */
static const char *add_state(const struct errand_request *request, struct reply *reply) {
    const char *allocator = request->allocator ? request->allocator : "unknown";
    reply_text(reply, "allocator", allocator);
    reply_text(reply, "state", states[request->state].name);
    return allocator;
}

void allocator_report_figures(const struct errand_request *request, struct reply *reply) {
    const char *allocator = add_state(request, reply);
    if (request->state != REQUEST_DONE) {
        reply_say(reply, "  allocator: %s; no figures: %s", allocator,
                  states[request->state].reason);
        return;
    }
    char *line = formatted("  allocator: %s", allocator);
    const char *separator = "; ";
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        int64_t bytes = request->figures[figure];
        if (!measures[figure].key || bytes == FIGURE_UNKNOWN)
            continue;
        reply_number(reply, measures[figure].key, bytes);
        line = reconcat(line, line, separator, measures[figure].name, " ",
                        value_format(bytes, "bytes").text, NULL);
        separator = ", ";
    }
    reply_say(reply, "%s", line);
    free(line);
}

/* From malloc. */
static char *describe_gain(const int64_t figures[FIGURE_COUNT], struct reply *reply) {
    int64_t before = figures[FIGURE_ANONYMOUS_BEFORE], after = figures[FIGURE_ANONYMOUS_AFTER];
    reply_number(reply, "pause_ns", figures[FIGURE_PAUSE_NS]);
    struct value_text pause = value_format(figures[FIGURE_PAUSE_NS], "nanoseconds");
    if (before == FIGURE_UNKNOWN || after == FIGURE_UNKNOWN)
        return formatted("done in %s; /proc does not show how much was returned", pause.text);
    int64_t returned = before > after ? before - after : 0;
    reply_number(reply, "returned_bytes", returned);
    return formatted("returned %s in %s",
                     returned ? value_format(returned, "bytes").text : "nothing", pause.text);
}

void allocator_report_purge(const struct errand_request *request, struct reply *reply) {
    const char *allocator = add_state(request, reply);
    char *gain = request->state == REQUEST_DONE ? describe_gain(request->figures, reply) : NULL;
    reply_say(reply, "gc in %d (%s, %s): %s%s", request->pid, request->program, allocator,
              gain ? gain : states[request->state].reason,
              request->state == REQUEST_PENDING ? "; the outcome will be in the log" : "");
    free(gain);
}
