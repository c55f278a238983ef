#include "cli/report/spans/findings.h"

static void add_durations(struct json *json, const struct durations *durations) {
    json_integer(json, "count", durations->count);
    json_integer(json, "median_ns", durations->median_ns);
    json_integer(json, "p99_ns", durations->p99_ns);
    json_integer(json, "max_ns", durations->longest_ns);
    json_integer(json, "total_ns", durations->total_ns);
}

static void open_named(struct json *json, const struct span_group *group) {
    json_open(json, NULL, '{');
    json_text(json, "name", group->name);
    json_text(json, "type", group->is_frame ? "frame" : "scope");
}

static void add_group(struct json *json, const struct span_group *group, bool with_base) {
    open_named(json, group);
    if (group->is_frame) {
        json_text(json, "thread", group->thread);
        json_integer(json, "pid", group->pid);
        json_integer(json, "tid", group->tid);
    }
    add_durations(json, &group->own);
    if (with_base) {
        json_open(json, "base", '{');
        add_durations(json, &group->base);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void add_cause(struct json *json, const struct cause *cause) {
    json_open(json, NULL, '{');
    json_text(json, "function", cause->function);
    json_text(json, "caller", cause->caller);
    json_text(json, "inside", cause->inside);
    json_switch(json, "waiting", cause->is_waiting);
    json_integer(json, "extra_ns", cause->extra_ns);
    json_integer(json, "typical_ns", cause->typical_ns);
    json_close(json, '}');
}

static void add_span(struct json *json, const struct span_group *group,
                     const struct slow_span *slow) {
    open_named(json, group);
    json_integer(json, group->is_frame ? "frame" : "span", slow->span->number);
    json_integer(json, "pid", slow->span->pid);
    json_integer(json, "tid", slow->span->tid);
    json_integer(json, "start_ns", slow->span->start_ns);
    json_integer(json, "duration_ns", slow->span->duration_ns);
    json_integer(json, "sampled_ns", slow->blame.sampled_ns);
    json_open(json, "causes", '[');
    for (size_t i = 0; i < slow->blame.cause_count; i++)
        add_cause(json, &slow->blame.causes[i]);
    json_close(json, ']');
    json_close(json, '}');
}

void findings_print_json(struct output *output, const struct findings *findings) {
    struct json json = heading_open_json(output, findings->spans);
    json_text(&json, "explained_by", findings->samples ? findings->samples->kind : NULL);
    json_integer(&json, "name_count", (int64_t)findings->table->group_count);
    json_open(&json, "names", '[');
    for (size_t i = 0; i < findings->groups_shown; i++)
        add_group(&json, findings->groups[i], findings->spans->is_difference);
    json_close(&json, ']');
    json_open(&json, "slowest", '[');
    for (size_t i = 0; i < findings->slowest_count; i++) {
        const struct slow_span *slow = &findings->slowest[i];
        add_span(&json, &findings->table->groups[slow->span->group], slow);
    }
    json_close(&json, ']');
    json_close(&json, '}');
}
