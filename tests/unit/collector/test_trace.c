#include "tests/unit/collector/scene.h"

#include "preload/collector/trace/timeline.h"
#include "preload/collector/trace/trace.h"
#include "preload/collector/trace/trace_file.h"
#include "proto/gzip.h"

#include <stdlib.h>

enum { CODE_A = 0xa00, CODE_B = 0xb00, CODE_C = 0xc00 };

struct given {
    enum trace_event_type type;
    uint64_t code;
    int64_t began_ns, ended_ns;
};

static void add(struct timeline *timeline, struct given given, struct trace_events *out) {
    struct trace_event event = {.type = given.type,
                                .began_ns = given.began_ns,
                                .ended_ns = given.ended_ns,
                                .stack =
                                    stack_get(host->image, &host->space, &given.code, 1, false)};
    timeline_add(timeline, &event, 0, out);
    stack_release(event.stack);
}

/* Both lists end with an entry that has no code. */
static void assert_laid(bool is_watched, const struct given *given, const struct given *expected) {
    struct timeline timeline = {.is_watched = is_watched};
    struct trace_events out = {0};
    for (; given->code; given++)
        add(&timeline, *given, &out);
    timeline_finish(&timeline, 100, &out);
    size_t i = 0;
    for (; i < out.count && expected->code; i++, expected++) {
        assert_int_equal(out.items[i].stack->frames[0], expected->code);
        assert_int_equal(out.items[i].type, expected->type);
        assert_int_equal(out.items[i].began_ns, expected->began_ns);
        assert_int_equal(out.items[i].ended_ns, expected->ended_ns);
    }
    assert_true(i == out.count && !expected->code);
    trace_events_clear(&out);
}

#define LIST(...) ((const struct given[]){__VA_ARGS__, {0}})

static void late_blocked_time_gives_way_to_a_wait(void **state) {
    (void)state;
    assert_laid(true,
                LIST({TRACE_WAIT, CODE_C, 20, 30}, {TRACE_RUNNING, CODE_A, 70, 80},
                     {TRACE_BLOCKED, CODE_B, 0, 50}),
                LIST({TRACE_BLOCKED, CODE_B, 0, 20}, {TRACE_WAIT, CODE_C, 20, 30},
                     {TRACE_BLOCKED, CODE_B, 30, 50}, {TRACE_RUNNING, CODE_A, 50, 80},
                     {TRACE_RUNNING, CODE_A, 80, 100}));
}

static void a_wait_that_a_look_also_saw_is_shown_once(void **state) {
    (void)state;
    assert_laid(true, LIST({TRACE_WAIT, CODE_C, 20, 30}, {TRACE_BLOCKED, CODE_C, 15, 25}),
                LIST({TRACE_WAIT, CODE_C, 20, 30}));
}

static void a_sample_within_blocked_time_is_shown_after_it(void **state) {
    (void)state;
    assert_laid(true, LIST({TRACE_RUNNING, CODE_A, 10, 20}, {TRACE_BLOCKED, CODE_B, 0, 50}),
                LIST({TRACE_BLOCKED, CODE_B, 0, 20}, {TRACE_BLOCKED, CODE_B, 20, 50},
                     {TRACE_RUNNING, CODE_A, 50, 60}));
}

static void samples_of_an_unwatched_thread_keep_their_weight(void **state) {
    (void)state;
    assert_laid(false, LIST({TRACE_RUNNING, CODE_A, 20, 30}, {TRACE_RUNNING, CODE_B, 31, 41}),
                LIST({TRACE_RUNNING, CODE_A, 20, 30}, {TRACE_RUNNING, CODE_B, 30, 41}));
}

static void stretches_in_any_order_never_overlap_or_pile_up(void **state) {
    (void)state;
    struct timeline timeline = {.is_watched = true};
    struct trace_events out = {0};
    for (int64_t i = 0; i < 50000; i++) {
        int64_t began_ns = 100 * i + random() % 5000;
        add(&timeline,
            (struct given){random() % 3, CODE_A + random() % 50, began_ns,
                           began_ns + random() % 300},
            &out);
        assert_true(timeline.pending.count <= MOST_PENDING);
    }
    timeline_finish(&timeline, 0, &out);
    assert_true(out.count > 10000);
    for (size_t i = 1; i < out.count; i++)
        assert_true(out.items[i - 1].ended_ns <= out.items[i].began_ns &&
                    out.items[i].began_ns < out.items[i].ended_ns);
    trace_events_clear(&out);
}

static void a_blocked_stretch_never_hides_waits_that_come_after_it(void **state) {
    (void)state;
    struct timeline timeline = {.is_watched = true};
    struct trace_events out = {0};
    const int64_t waits = 3 * (int64_t)MOST_PENDING;
    add(&timeline, (struct given){TRACE_BLOCKED, CODE_B, 0, 10 * waits}, &out);
    for (int64_t i = 0; i < waits; i++)
        add(&timeline, (struct given){TRACE_WAIT, CODE_C, 10 * i, 10 * i + 5}, &out);
    timeline_finish(&timeline, 0, &out);
    assert_int_equal(out.count, 2 * waits);
    trace_events_clear(&out);
}

static struct trace *open_trace(void) {
    return host->totals->next->trace = trace_open(host, (struct trace_options){.origin_ns = 1000});
}

static void assert_trace_has(const char *text) {
    struct snapshot *snapshot = snapshot_take(host, host->totals->next, KIND_TRACE);
    struct spool file = trace_file_encode(snapshot, NULL);
    size_t size;
    char *error;
    uint8_t *json = gzip_inflate(file.bytes, file.memory_size, 1 << 20, &size, &error);
    assert_non_null(json);
    if (!memmem(json, size, text, strlen(text)))
        fail_msg("no %s in %.*s", text, (int)size, json);
    free(json);
    spool_clear(&file);
    snapshot_destroy(snapshot);
}

static void a_sample_after_its_threads_end_does_not_reach_back(void **state) {
    (void)state;
    open_trace();
    const struct thread_record start = {.event = {2000, .tid = 7}},
                               end = {.event = {9000, .tid = 7}};
    give(RECORD_THREAD_START, &start, sizeof start);
    give(RECORD_THREAD_END, &end, sizeof end);
    give_sample(RECORD_CPU, (struct event){10000, .tid = 7}, 8000, CODE_A);
    assert_trace_has("\"ph\":\"B\",\"pid\":0,\"tid\":7,\"ts\":8.000");
}

static void frames_have_a_lane_and_scopes_may_overlap(void **state) {
    (void)state;
    struct trace *trace = open_trace();
    trace_add_span(trace, &(struct trace_span){NULL, 1, 7, 500, 3000});
    trace_add_span(trace, &(struct trace_span){NULL, 2, 7, 2900, 4500});
    trace_add_span(trace, &(struct trace_span){"GET \"/\"", 9, 7, 2000, 6000});
    assert_trace_has("\"tid\":1073741831,\"name\":\"thread_name\",\"args\":{\"name\":\"thread 7 "
                     "frames\"}");
    assert_trace_has("\"ts\":0.000,\"cat\":\"frame\",\"name\":\"frame\",\"dur\":2.000");
    assert_trace_has("\"ts\":2.000,\"cat\":\"frame\",\"name\":\"frame\",\"dur\":1.500,\"args\":{"
                     "\"frame\":2}");
    assert_trace_has("\"b\",\"pid\":0,\"tid\":7,\"ts\":1.000,\"cat\":\"scope\",\"name\":\"GET "
                     "\\\"/\\\"\",\"id\":\"0.9\"");
    assert_trace_has("\"e\",\"pid\":0,\"tid\":7,\"ts\":5.000,\"cat\":\"scope\",\"name\":\"GET "
                     "\\\"/\\\"\",\"id\":\"0.9\"");
}

/* No writer's thread runs here, so the queue stays full. This test must come last. */
static void events_that_find_the_queue_full_are_counted(void **state) {
    (void)state;
    struct trace *trace = open_trace();
    for (int64_t i = 1; i <= (128 + 3) * 1024; i++)
        trace_add_span(trace, &(struct trace_span){NULL, i, 7, 1000 * i, 1000 * (i + 1)});
    assert_trace_has("note: 3072 events came faster");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(late_blocked_time_gives_way_to_a_wait),
        SCENE(a_wait_that_a_look_also_saw_is_shown_once),
        SCENE(a_sample_within_blocked_time_is_shown_after_it),
        SCENE(samples_of_an_unwatched_thread_keep_their_weight),
        SCENE(stretches_in_any_order_never_overlap_or_pile_up),
        SCENE(a_blocked_stretch_never_hides_waits_that_come_after_it),
        SCENE(a_sample_after_its_threads_end_does_not_reach_back),
        SCENE(frames_have_a_lane_and_scopes_may_overlap),
        SCENE(events_that_find_the_queue_full_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
