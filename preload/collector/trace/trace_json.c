#include "preload/collector/trace/trace_json.h"

#include "preload/control/text.h"
#include "proto/array.h"
#include "proto/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A thread's frames have a track of their own, under an id that no thread can have. */
#define FRAMES_TRACK (UINT32_C(1) << 30)

struct slice_names {
    place where;
    size_t count;
    char **names; /* Outermost first. */
};

/* Slices are written as begin and end, not whole: a caller and a callee often have the same times,
 * and only their order then says which is which. */
struct track {
    uint32_t tid;
    const char **open; /* Outermost first. */
    size_t depth;
    int64_t until_ns;
    bool has_frames;
    const char *frames_named_after;
};

static const char blocked_name[] = "[blocked]";

struct trace_json trace_json_create(int64_t origin_ns, enum symbol_detail symbols) {
    struct table slice_names = TABLE_OF(struct slice_names, where);
    return (struct trace_json){origin_ns, symbols, XDUP(struct table, &slice_names),
                               .tracks = TABLE_OF(struct track, tid)};
}

void trace_json_destroy(struct trace_json *json) {
    TABLE_FOR_EACH(struct track, track, &json->tracks)
        free(track->open);
    table_clear(&json->tracks);
    TABLE_FOR_EACH(struct slice_names, code, json->slice_names) {
        for (size_t i = 0; i < code->count; i++)
            free(code->names[i]);
        free(code->names);
    }
    table_clear(json->slice_names);
    free(json->slice_names);
}

struct trace_json trace_json_copy(const struct trace_json *json) {
    struct trace_json copy = *json;
    copy.tracks = TABLE_OF(struct track, tid);
    TABLE_FOR_EACH(const struct track, track, &json->tracks) {
        struct track *twin = table_add(&copy.tracks, &track->tid, NULL);
        twin->until_ns = track->until_ns;
        for (size_t i = 0; i < track->depth; i++)
            ARRAY_APPEND(twin->open, twin->depth, track->open[i]);
    }
    return copy;
}

static void print_microseconds(FILE *out, const char *key, int64_t ns) {
    fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

static void print_text(FILE *out, const char *before, const char *text) {
    fputs(before, out);
    text_print_json(out, text);
}

/* Leaves the event open. `category` and `name` may be NULL. */
static void begin_event(const struct trace_json *json, char phase, uint32_t tid, int64_t time_ns,
                        const char *category, const char *name) {
    fprintf(json->out, "{\"ph\":\"%c\",\"pid\":%d,\"tid\":%" PRIu32, phase, json->pid, tid);
    if (phase != 'M')
        print_microseconds(json->out, "ts", time_ns - json->origin_ns);
    if (category)
        print_text(json->out, ",\"cat\":", category);
    if (name)
        print_text(json->out, ",\"name\":", name);
}

static void end_event(const struct trace_json *json) {
    fputs("},\n", json->out);
}

static void begin_naming(const struct trace_json *json, const char *what, uint32_t tid,
                         const char *name) {
    begin_event(json, 'M', tid, 0, NULL, what);
    print_text(json->out, ",\"args\":{\"name\":", name);
    fputc('}', json->out);
}

/* Unknown code is not remembered: a perf map may name it later. */
static const struct slice_names *names_at(const struct trace_json *json, place where) {
    static char *unknown_name = UNKNOWN_CODE;
    static const struct slice_names unknown = {0, 1, &unknown_name};
    struct slice_names *code = table_find(json->slice_names, &where);
    if (code)
        return code;
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    size_t count = code_names_describe(&json->names, where, frames);
    if (count && !strcmp(frames[0].name, UNKNOWN_CODE))
        return &unknown;
    code = table_add(json->slice_names, &where, NULL);
    const struct module *module = code_names_module(&json->names, where);
    if (!count)
        ARRAY_APPEND(code->names, code->count,
                     formatted("%s+0x%" PRIx64, lbasename(module->binary->path),
                               place_address(where) - module->load_bias));
    while (count--)
        ARRAY_APPEND(code->names, code->count, xstrdup(frames[count].name));
    return code;
}

static void end_slices(struct trace_json *json, struct track *track, size_t depth) {
    for (; track->depth > depth; track->depth--, json->open_slices--) {
        begin_event(json, 'E', track->tid, track->until_ns, NULL, NULL);
        end_event(json);
    }
}

/* Goes on with the slice that is open at `*depth` if it has this name; else begins one. */
static void enter(struct trace_json *json, struct track *track, size_t *depth, const char *name,
                  int64_t time_ns) {
    size_t level = (*depth)++;
    if (level < track->depth && !strcmp(track->open[level], name))
        return;
    end_slices(json, track, level);
    ARRAY_APPEND(track->open, track->depth, name);
    json->open_slices++;
    begin_event(json, 'B', track->tid, time_ns, name == blocked_name ? "blocked" : "stack", name);
    end_event(json);
}

/* An arrow needs a slice to hold on to, so each of its ends gets one, of no length. */
static void add_arrow_end(const struct trace_json *json, char phase, uint32_t tid, int64_t time_ns,
                          const char *lock, uint64_t id) {
    begin_event(json, 'X', tid, time_ns, "lock", phase == 's' ? "unlock" : "lock");
    print_text(json->out, ",\"dur\":0,\"args\":{\"lock\":", lock);
    fputs("}},\n", json->out);
    begin_event(json, phase, tid, time_ns, "lock", "handover");
    fprintf(json->out, ",\"id\":%" PRIu64 "%s", id, phase == 'f' ? ",\"bp\":\"e\"" : "");
    end_event(json);
}

static void add_wait(const struct trace_json *json, const struct trace_event *wait) {
    static uint64_t arrow_count;
    char lock[LOCK_NAME_SIZE], name[LOCK_NAME_SIZE + 32];
    code_names_lock(&json->names, wait->lock, lock);
    const char *kind = wait->wait ? wait_kind_name(wait->wait) : "wait";
    snprintf(name, sizeof name, "[%s %s]", kind, lock);
    begin_event(json, 'B', wait->tid, wait->began_ns, "wait", name);
    print_text(json->out, ",\"args\":{\"wait\":", kind);
    print_text(json->out, ",\"lock\":", lock);
    if (wait->holder_tid)
        fprintf(json->out, ",\"holder\":%" PRIu32, wait->holder_tid);
    fputs("}},\n", json->out);
    if (wait->holder_tid) {
        add_arrow_end(json, 's', wait->holder_tid, wait->let_go_ns, lock, ++arrow_count);
        add_arrow_end(json, 'f', wait->tid, wait->ended_ns, lock, arrow_count);
    }
    begin_event(json, 'E', wait->tid, wait->ended_ns, NULL, NULL);
    end_event(json);
}

static void add_stretch(struct trace_json *json, const struct trace_event *event) {
    struct track *track = table_add(&json->tracks, &event->tid, NULL);
    if (event->began_ns < track->until_ns) /* The end of an earlier thread with this id is late. */
        return;
    if (event->follows_ns != track->until_ns)
        end_slices(json, track, 0);
    const struct stack *stack = event->stack;
    size_t depth = 0;
    if (stack->root)
        enter(json, track, &depth, stand_in_name(stack->root), event->began_ns);
    for (size_t i = stack->depth; i--;) {
        const struct slice_names *code = names_at(json, stack->frames[i]);
        for (size_t j = 0; j < code->count; j++)
            enter(json, track, &depth, code->names[j], event->began_ns);
    }
    if (event->type == TRACE_BLOCKED)
        enter(json, track, &depth, blocked_name, event->began_ns);
    end_slices(json, track, depth);
    if (event->type == TRACE_WAIT)
        add_wait(json, event);
    track->until_ns = event->ended_ns;
}

static void end_track(struct trace_json *json, struct track *track) {
    end_slices(json, track, 0);
    free(track->open);
    table_remove(&json->tracks, track);
}

void trace_json_end_slices(struct trace_json *json) {
    TABLE_FOR_EACH(struct track, track, &json->tracks)
        end_track(json, track);
    table_clear(&json->tracks);
}

static void add_thread_mark(struct trace_json *json, const struct trace_event *event) {
    bool is_end = event->type == TRACE_THREAD_END;
    struct track *track = is_end ? table_find(&json->tracks, &event->tid) : NULL;
    if (track)
        end_track(json, track);
    begin_event(json, 'i', event->tid, event->began_ns, "thread",
                is_end ? "thread end" : "thread start");
    end_event(json);
}

static void add_frame(struct trace_json *json, const struct trace_event *frame) {
    struct track *track = table_add(&json->tracks, &frame->tid, NULL);
    uint32_t tid = frame->tid | FRAMES_TRACK;
    if (!track->has_frames || track->frames_named_after != frame->thread_name) {
        char *name = formatted("%s %" PRIu32 " frames",
                               frame->thread_name ? frame->thread_name : "thread", frame->tid);
        begin_naming(json, "thread_name", tid, name);
        end_event(json);
        free(name);
    }
    track->has_frames = true;
    track->frames_named_after = frame->thread_name;
    begin_event(json, 'X', tid, frame->began_ns, "frame", "frame");
    print_microseconds(json->out, "dur", frame->ended_ns - frame->began_ns);
    fprintf(json->out, ",\"args\":{\"frame\":%" PRIu64 "}},\n", frame->number);
}

static void add_scope_edge(const struct trace_json *json, const struct trace_event *scope,
                           char phase, int64_t time_ns) {
    begin_event(json, phase, scope->tid, time_ns, "scope", scope->span_name);
    fprintf(json->out, ",\"id\":\"%d.%" PRIu64 "\",\"args\":{\"span\":%" PRIu64 "}},\n", json->pid,
            scope->number, scope->number);
}

void trace_json_add(struct trace_json *json, const struct trace_event *event) {
    switch (event->type) {
    case TRACE_THREAD_NAME:
        begin_naming(json, "thread_name", event->tid, event->thread_name);
        end_event(json);
        break;
    case TRACE_THREAD_START:
    case TRACE_THREAD_END:
        add_thread_mark(json, event);
        break;
    case TRACE_HEAP:
        begin_event(json, 'C', json->pid, event->began_ns, NULL, "live heap");
        fprintf(json->out, ",\"args\":{\"bytes\":%" PRIu64 "}},\n", event->number);
        break;
    case TRACE_FRAME:
        add_frame(json, event);
        break;
    case TRACE_SCOPE:
        add_scope_edge(json, event, 'b', event->began_ns);
        add_scope_edge(json, event, 'e', event->ended_ns);
        break;
    default:
        add_stretch(json, event);
    }
}

void trace_json_add_mark(const struct trace_json *json, const char *text, int64_t time_ns) {
    begin_event(json, 'i', json->pid, time_ns, "libprof", text);
    fputs(",\"s\":\"p\"},\n", json->out);
}

void trace_json_add_last(const struct trace_json *json, const char *program) {
    begin_naming(json, "process_name", json->pid, program);
    fputc('}', json->out);
}
