#include "preload/collector/trace/timeline.h"

#include "preload/control/quantity.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* After this long, a sample says nothing about what its thread is doing. */
#define SAMPLE_LIFE_NS SECOND_NS

enum { LEAST_TO_SETTLE = 64, MOST_WAIT_SITES = 16 };

static int64_t time_of(const struct trace_event *event) {
    return event->type == TRACE_RUNNING ? event->ended_ns : event->began_ns;
}

static int compare_times(const void *left, const void *right) {
    int64_t a_ns = time_of(left), b_ns = time_of(right);
    return (a_ns > b_ns) - (a_ns < b_ns);
}

static void lay(struct timeline *timeline, struct trace_event event, int64_t began_ns,
                int64_t ended_ns, struct trace_events *out) {
    event.began_ns = MAX(began_ns, timeline->laid_ns);
    event.ended_ns = ended_ns;
    if (event.ended_ns <= event.began_ns)
        return;
    bool follows = timeline->is_watched || event.began_ns == timeline->laid_ns;
    event.follows_ns = follows && timeline->has_laid ? timeline->laid_ns : 0;
    trace_events_add(out, &event);
    timeline->laid_ns = ended_ns;
    timeline->has_laid = true;
    timeline->sample_is_last = event.type == TRACE_RUNNING;
}

/* A thread that runs in short bursts has a sample in few of them, which stands for the others. */
static void run_until(struct timeline *timeline, int64_t until_ns, struct trace_events *out) {
    int64_t from_ns = timeline->laid_ns, room_ns = until_ns - from_ns;
    if (!timeline->sample.stack || !timeline->is_watched || room_ns <= 0 ||
        from_ns - timeline->sample.ended_ns > SAMPLE_LIFE_NS)
        return;
    int64_t length_ns = timeline->sample_is_last && room_ns < SAMPLE_LIFE_NS
                            ? room_ns
                            : MIN(room_ns, timeline->owed_ns);
    lay(timeline, timeline->sample, from_ns, from_ns + length_ns, out);
    timeline->owed_ns = MAX(timeline->owed_ns - length_ns, 0);
}

static void lay_sample(struct timeline *timeline, const struct trace_event *sample,
                       struct trace_events *out) {
    int64_t weight_ns = sample->ended_ns - sample->began_ns;
    int64_t room_ns = MAX(sample->ended_ns - timeline->laid_ns, 0);
    /* Timers are not punctual, and a gap for that would cut every slice. */
    bool fills_room = room_ns < 2 * weight_ns || (timeline->is_watched && room_ns < SAMPLE_LIFE_NS);
    lay(timeline, *sample, fills_room ? timeline->laid_ns : sample->began_ns, sample->ended_ns,
        out);
    stack_release(timeline->sample.stack);
    timeline->sample = *sample;
    stack_use(sample->stack);
    timeline->owed_ns = MAX(weight_ns - room_ns, 0);
}

static void lay_rest(struct timeline *timeline, const struct trace_event *rest, int64_t began_ns,
                     int64_t ended_ns, struct trace_events *out) {
    if (ended_ns <= began_ns)
        return;
    run_until(timeline, began_ns, out);
    lay(timeline, *rest, began_ns, ended_ns, out);
}

/* The latest wait from each of a few stacks. */
struct wait_sites {
    const struct trace_event *latest[MOST_WAIT_SITES];
    size_t count;
};

static struct wait_sites find_wait_sites(const struct trace_events *sorted) {
    struct wait_sites sites = {0};
    for (const struct trace_event *event = sorted->items; event < sorted->items + sorted->count;
         event++) {
        if (event->type != TRACE_WAIT || !event->stack->depth)
            continue;
        size_t i = 0;
        while (i < sites.count && sites.latest[i]->stack != event->stack)
            i++;
        if (i < MOST_WAIT_SITES) {
            sites.latest[i] = event;
            sites.count = MAX(sites.count, i + 1);
        }
    }
    return sites;
}

static bool is_called_from(const struct stack *stack, const struct stack *caller) {
    return stack->depth >= caller->depth && !memcmp(stack->frames + (stack->depth - caller->depth),
                                                    caller->frames, caller->depth * sizeof(place));
}

/* Looks find a thread in its waits too, and that time would be shown twice. */
static bool repeats_a_wait(const struct trace_event *blocked, const struct wait_sites *sites) {
    for (size_t i = 0; i < sites->count; i++)
        if (blocked->began_ns < sites->latest[i]->ended_ns &&
            is_called_from(blocked->stack, sites->latest[i]->stack))
            return true;
    return false;
}

/* A wait that its host's death cut short has no stack, but a look has usually seen one. */
static struct trace_event with_stack_seen(struct trace_event wait, const struct trace_events *all) {
    if (wait.stack->root != STAND_IN_STILL_WAITING)
        return wait;
    int64_t longest_ns = 0;
    for (const struct trace_event *seen = all->items; seen < all->items + all->count; seen++) {
        int64_t shared_ns = MIN(seen->ended_ns, wait.ended_ns) - MAX(seen->began_ns, wait.began_ns);
        if (seen->type == TRACE_BLOCKED && seen->stack->depth && shared_ns > longest_ns) {
            longest_ns = shared_ns;
            wait.stack = seen->stack;
        }
    }
    return wait;
}

/* A blocked stretch is laid bit by bit, around the waits that begin within it. */
static void settle(struct timeline *timeline, int64_t horizon_ns, struct trace_events *out) {
    struct trace_events all = timeline->pending;
    timeline->pending = (struct trace_events){0};
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_times);
    struct wait_sites sites = find_wait_sites(&all);
    struct trace_event blocked = {0};
    size_t i = 0;
    for (; i < all.count && time_of(&all.items[i]) < horizon_ns; i++) {
        const struct trace_event *event = &all.items[i];
        if (event->type == TRACE_BLOCKED && repeats_a_wait(event, &sites))
            continue;
        int64_t until_ns = MIN(blocked.ended_ns, time_of(event));
        lay_rest(timeline, &blocked, blocked.began_ns, until_ns, out);
        blocked.began_ns = MAX(blocked.began_ns, until_ns);
        if (event->type == TRACE_RUNNING) {
            lay_sample(timeline, event, out);
        } else if (event->type == TRACE_WAIT) {
            struct trace_event wait = with_stack_seen(*event, &all);
            lay_rest(timeline, &wait, wait.began_ns, wait.ended_ns, out);
        } else {
            int64_t ended_ns = MAX(blocked.ended_ns, event->ended_ns);
            blocked = *event;
            blocked.ended_ns = ended_ns;
        }
    }
    if (horizon_ns == INT64_MAX)
        lay_rest(timeline, &blocked, blocked.began_ns, blocked.ended_ns, out);
    else if (blocked.ended_ns > blocked.began_ns)
        trace_events_add(&timeline->pending, &blocked);
    for (; i < all.count; i++)
        trace_events_add(&timeline->pending, &all.items[i]);
    trace_events_clear(&all);
}

void timeline_add(struct timeline *timeline, const struct trace_event *event, int64_t charged_ns,
                  struct trace_events *out) {
    if (timeline->pending.count >= MAX(timeline->settles_at_count, LEAST_TO_SETTLE)) {
        /* If room is short, late blocked time is given up before a wait that is still unread. */
        const int64_t horizons_ns[] = {MIN(charged_ns, timeline->heard_ns), timeline->heard_ns,
                                       INT64_MAX};
        for (size_t i = 0; i < ARRAY_SIZE(horizons_ns); i++)
            if (!i || timeline->pending.count > MOST_PENDING / 2)
                settle(timeline, horizons_ns[i], out);
        timeline->settles_at_count = 2 * timeline->pending.count;
    }
    trace_events_add(&timeline->pending, event);
    if (event->type != TRACE_BLOCKED)
        timeline->heard_ns = event->ended_ns;
}

void timeline_finish(struct timeline *timeline, int64_t end_ns, struct trace_events *out) {
    settle(timeline, INT64_MAX, out);
    run_until(timeline, end_ns, out);
    timeline_clear(timeline);
}

struct timeline timeline_copy(const struct timeline *timeline) {
    struct timeline copy = *timeline;
    copy.pending = trace_events_copy(&timeline->pending);
    if (copy.sample.stack)
        stack_use(copy.sample.stack);
    return copy;
}

void timeline_clear(struct timeline *timeline) {
    trace_events_clear(&timeline->pending);
    stack_release(timeline->sample.stack);
    timeline->sample.stack = NULL;
}
