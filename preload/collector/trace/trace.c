#include "preload/collector/trace/trace.h"

#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/output/writer.h"
#include "preload/collector/trace/timeline.h"
#include "preload/collector/trace/trace_file.h"
#include "preload/collector/windows/snapshot_kinds.h"

#include <libiberty/libiberty.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define HEAP_STEP_NS MILLISECOND_NS

enum { EVENTS_IN_PART = 1024, REMEMBERED_ENDS = 256 };

struct lane {
    uint32_t tid;
    const char *name;
    struct timeline timeline;
    int64_t frames_end_ns;
};

/* Of all changes to the live heap in one step of time, the highest and the last are shown. */
struct heap_step {
    int64_t began_ns;
    struct trace_event highest, last;
};

/* A thread runs on a little after it has reported its end, and may be sampled or seen then. */
struct thread_end {
    uint32_t tid;
    int64_t time_ns;
};

struct trace {
    const struct host *host;
    struct trace_options options;
    struct trace_file *file;
    struct table lanes;
    struct thread_end recent_ends[REMEMBERED_ENDS]; /* By thread id. */
    struct heap_step heap;
    struct trace_events ready;
    uint64_t dropped_events;
    bool has_content;
};

static struct trace_event moment(enum trace_event_type type, uint32_t tid, int64_t time_ns) {
    return (struct trace_event){.type = type, .tid = tid, .began_ns = time_ns, .ended_ns = time_ns};
}

static struct trace_event heap_level(double live_bytes, int64_t time_ns) {
    struct trace_event level = moment(TRACE_HEAP, 0, time_ns);
    level.number = (uint64_t)llround(fmin(fmax(live_bytes, 0), 0x1p62));
    return level;
}

struct trace *trace_open(const struct host *host, struct trace_options options) {
    int64_t began_ns = MAX(options.origin_ns, host->record_ns);
    struct trace_event level = heap_level(host->heap.bytes, began_ns);
    struct trace trace = {host, options, trace_file_create(options.origin_ns, options.is_fetch),
                          TABLE_OF(struct lane, tid), .heap = {0, level, level}};
    return XDUP(struct trace, &trace);
}

void trace_close(struct trace *trace) {
    if (!trace)
        return;
    TABLE_FOR_EACH(struct lane, lane, &trace->lanes)
        timeline_clear(&lane->timeline);
    table_clear(&trace->lanes);
    trace_events_clear(&trace->ready);
    trace_file_release(trace->file);
    free(trace);
}

static void hand_over_if_due(struct trace *trace) {
    if (trace->ready.count < EVENTS_IN_PART)
        return;
    if (trace_parts_have_room()) {
        writer_submit_trace_part(trace_part_create(trace->file, trace->host, &trace->ready));
        return;
    }
    if (!trace->dropped_events)
        log_say("the trace of %s (pid %d) has gaps: events come faster than they can be written; "
                "lower cpu_hz or raise block_rate",
                trace->host->image->program, trace->host->pid);
    trace->dropped_events += trace->ready.count;
    trace_events_clear(&trace->ready);
}

static void add_name(struct trace_events *out, uint32_t tid, const char *name) {
    if (name)
        trace_events_add(
            out, &(struct trace_event){.type = TRACE_THREAD_NAME, .tid = tid, .thread_name = name});
}

/* NULL past the limit. */
static struct lane *lane_for(struct trace *trace, uint32_t tid, const char *name) {
    if (table_count(&trace->lanes) >= MOST_HOST_THREADS && !table_find(&trace->lanes, &tid)) {
        trace->dropped_events++;
        return NULL;
    }
    bool is_new;
    struct lane *lane = table_add(&trace->lanes, &tid, &is_new);
    if (is_new) {
        const struct host_thread *thread = host_thread_find(trace->host, tid);
        const struct thread_end *end = &trace->recent_ends[tid % REMEMBERED_ENDS];
        int64_t from_ns = MAX(thread ? thread->started_ns : 0, end->tid == tid ? end->time_ns : 0);
        lane->timeline.laid_ns = MAX(trace->options.origin_ns, from_ns);
        lane->timeline.is_watched = !trace->options.is_filtered && host_ids_are_ours(trace->host);
    }
    if (name && name != lane->name)
        add_name(&trace->ready, tid, lane->name = name);
    return lane;
}

static bool is_shown(const struct trace *trace, int64_t began_ns, int64_t ended_ns) {
    return ended_ns >= trace->options.origin_ns && began_ns < trace_file_end_ns(trace->file);
}

static void add_to_lane(struct trace *trace, const struct trace_event *event, const char *name) {
    struct lane *lane = is_shown(trace, event->began_ns, event->ended_ns)
                            ? lane_for(trace, event->tid, name)
                            : NULL;
    if (!lane)
        return;
    const struct host_thread *thread = host_thread_find(trace->host, event->tid);
    int64_t charged_ns = thread && lane->timeline.is_watched ? thread->watch.since_ns : NEVER;
    timeline_add(&lane->timeline, event, charged_ns, &trace->ready);
    trace->has_content |= event->stack->depth > 0;
    hand_over_if_due(trace);
}

static struct trace_event stretch(enum trace_event_type type, struct sample_key key,
                                  int64_t began_ns, int64_t ended_ns) {
    return (struct trace_event){type,     key.wait,  (uint32_t)key.tid, began_ns,
                                ended_ns, key.stack, .lock = key.lock};
}

void trace_add_sample(struct trace *trace, struct sample_key key, double weight_ns) {
    int64_t time_ns = trace->host->record_ns;
    struct trace_event sample =
        stretch(TRACE_RUNNING, key, time_ns - (int64_t)fmin(weight_ns, (double)time_ns), time_ns);
    add_to_lane(trace, &sample, key.thread_name);
}

void trace_add_stretch(struct trace *trace, enum source source, struct sample_key key,
                       int64_t began_ns, int64_t ended_ns) {
    bool is_wait = source == SOURCE_BLOCK;
    if (!is_wait && key.state != STATE_BLOCKED)
        return;
    struct trace_event event =
        stretch(is_wait ? TRACE_WAIT : TRACE_BLOCKED, key, began_ns, ended_ns);
    const struct host_thread *waiter = is_wait ? host_thread_find(trace->host, key.tid) : NULL;
    const struct handover *handover = waiter ? &waiter->handover : NULL;
    if (handover && handover->lock_address == place_address(key.lock) &&
        handover->taken_ns > began_ns && handover->let_go_ns >= trace->options.origin_ns) {
        event.holder_tid = handover->holder_tid;
        event.let_go_ns = MIN(handover->let_go_ns, ended_ns);
    }
    add_to_lane(trace, &event, key.thread_name);
}

static void add_heap_step(const struct heap_step *step, struct trace_events *out) {
    if (step->highest.number > step->last.number)
        trace_events_add(out, &step->highest);
    trace_events_add(out, &step->last);
}

void trace_follow_heap(struct trace *trace, double live_bytes, int64_t time_ns) {
    struct heap_step *step = &trace->heap;
    /* Threads' times come slightly out of order, and a viewer would sort by them. */
    struct trace_event level = heap_level(live_bytes, MAX(time_ns, step->last.began_ns + 1));
    if (!is_shown(trace, level.began_ns, level.began_ns))
        return;
    if (level.began_ns - step->began_ns >= HEAP_STEP_NS) {
        add_heap_step(step, &trace->ready);
        *step = (struct heap_step){level.began_ns, level, level};
        hand_over_if_due(trace);
    }
    if (level.number > step->highest.number)
        step->highest = level;
    step->last = level;
}

void trace_add_span(struct trace *trace, const struct trace_span *span) {
    const struct host_thread *thread = host_thread_find(trace->host, span->tid);
    struct trace_event event = {.type = span->name ? TRACE_SCOPE : TRACE_FRAME,
                                .tid = span->tid,
                                .began_ns = MAX(span->began_ns, trace->options.origin_ns),
                                .ended_ns = span->ended_ns,
                                .thread_name = thread ? thread->name : NULL,
                                .span_name = (char *)span->name,
                                .number = span->number};
    if (event.ended_ns < event.began_ns || !is_shown(trace, event.began_ns, event.ended_ns))
        return;
    if (event.type == TRACE_FRAME) {
        struct lane *lane = lane_for(trace, span->tid, NULL);
        if (!lane || event.ended_ns < lane->frames_end_ns)
            return;
        event.began_ns = MAX(event.began_ns, lane->frames_end_ns);
        lane->frames_end_ns = event.ended_ns;
    }
    trace_events_add(&trace->ready, &event);
    trace->has_content = true;
    hand_over_if_due(trace);
}

static void add_thread_moment(struct trace *trace, enum trace_event_type type, uint32_t tid,
                              int64_t time_ns) {
    struct trace_event event = moment(type, tid, time_ns);
    if (is_shown(trace, time_ns, time_ns))
        trace_events_add(&trace->ready, &event);
    hand_over_if_due(trace);
}

void traces_start_thread(const struct host *host, const struct host_thread *thread) {
    for (const struct tally *tally = host->totals; tally; tally = tally->next) {
        struct trace *trace = tally->trace;
        int64_t time_ns = host->record_ns; /* /proc may have shown it first, and as older. */
        if (!trace || trace->options.is_filtered || !is_shown(trace, time_ns, time_ns))
            continue;
        struct lane *lane = lane_for(trace, thread->tid, thread->name);
        if (lane)
            lane->timeline.laid_ns = MAX(lane->timeline.laid_ns, time_ns);
        add_thread_moment(trace, TRACE_THREAD_START, thread->tid, time_ns);
    }
}

void traces_end_thread(const struct host *host, const struct host_thread *thread, int64_t time_ns) {
    uint32_t tid = thread->tid;
    for (const struct tally *tally = host->totals; tally; tally = tally->next) {
        struct trace *trace = tally->trace;
        if (!trace || (!table_find(&trace->lanes, &tid) &&
                       (trace->options.is_filtered || !is_shown(trace, time_ns, time_ns))))
            continue;
        struct lane *lane = lane_for(trace, tid, thread->name);
        if (!lane)
            continue;
        timeline_finish(&lane->timeline, time_ns, &trace->ready);
        int64_t ended_ns = MAX(time_ns, lane->timeline.laid_ns);
        table_remove(&trace->lanes, lane);
        trace->recent_ends[tid % REMEMBERED_ENDS] = (struct thread_end){tid, ended_ns};
        add_thread_moment(trace, TRACE_THREAD_END, tid, ended_ns);
    }
}

static bool is_still_blocked(const struct tally *tally, const struct host_thread *thread) {
    return thread && thread->watch.blocked_at && tally_takes(tally, &thread->watch.marks);
}

/* Works on a copy, since after a dump the trace goes on. */
static void add_lane_so_far(const struct tally *tally, const struct lane *lane, int64_t end_ns,
                            struct trace_events *out) {
    struct timeline timeline = timeline_copy(&lane->timeline);
    const struct host_thread *thread = host_thread_find(tally->trace->host, lane->tid);
    if (is_still_blocked(tally, thread)) {
        struct sample_key key = host_thread_key(thread, thread->watch.blocked_at, STATE_BLOCKED);
        struct trace_event blocked = stretch(TRACE_BLOCKED, key, thread->watch.since_ns, end_ns);
        trace_events_add(&timeline.pending, &blocked);
    }
    timeline_finish(&timeline, end_ns, out);
}

static void comment_on_losses(struct snapshot *snapshot, const struct tally *tally) {
    unsigned long long dropped = tally->trace->dropped_events, lost = 0;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        lost += kinds_need(1u << KIND_TRACE, source) || source == SOURCE_SPANS
                    ? tally->lost_records[source]
                    : 0;
    if (dropped)
        snapshot_comment(snapshot,
                         COMMENT_NOTE
                         "%llu events came faster than they could be written, and were "
                         "dropped",
                         dropped);
    if (lost)
        snapshot_comment(snapshot, COMMENT_NOTE "%llu samples were lost, and are not shown", lost);
}

void snapshot_finish_trace(struct snapshot *snapshot, const struct host *host,
                           const struct tally *tally) {
    struct trace *trace = tally->trace;
    TABLE_FOR_EACH(const struct host_thread, thread, &host->threads) {
        if (!is_still_blocked(tally, thread))
            continue;
        lane_for(trace, thread->tid, thread->name);
        trace->has_content |= thread->watch.blocked_at->depth > 0;
    }
    struct trace_events rest = trace_events_copy(&trace->ready);
    int64_t end_ns = tally->ended_ns ? tally->ended_ns : host->execd_ns ? host->execd_ns : now_ns();
    TABLE_FOR_EACH(const struct lane, lane, &trace->lanes)
        add_lane_so_far(tally, lane, end_ns, &rest);
    add_heap_step(&trace->heap, &rest);
    snapshot->trace_end = trace_part_create(trace->file, host, &rest);
    snapshot->is_empty = !trace->has_content;
    comment_on_losses(snapshot, tally);
    if (!host_ids_are_ours(host))
        snapshot_comment(snapshot,
                         COMMENT_NOTE "blocked threads are not visible, except in their waits");
}
