/* The live threads of one host: those that announce themselves, and those that /proc shows. */
#pragma once

#include "preload/channel/layout.h"
#include "preload/collector/base/task.h"
#include "preload/collector/counts/blocked_time.h"
#include "preload/collector/counts/contention.h"
#include "preload/collector/functions/function_plans.h"

struct host;

enum { MOST_HOST_THREADS = 65536 };

/* What wall_watch.h knows of a thread. Starts zeroed. */
struct watch {
    int64_t since_ns;          /* All before this has been charged. 0 if it is not being watched. */
    struct task_clocks clocks; /* As of then. */
    bool has_clocks;
    struct stack *blocked_at; /* With a use. NULL if it was running then. */
    struct span_marks marks;  /* What it was in then. */
    int64_t checked_ns;       /* When its clocks last showed it still there. */
    bool is_in_hooked_call;
    uint32_t calls_seen;
    bool was_sampled; /* So it has run since. */
    uint64_t wakings; /* When last read, which is not at every look. */
    struct blocked_time blocked;
};

struct host_thread {
    uint64_t tid;
    const struct thread_cell *cell; /* NULL if it has none. */
    struct watch watch;
    struct thread_breakpoints breakpoints;

    const char *name; /* From thread_name_intern. */
    uint32_t renames_seen;
    int64_t started_ns;
    bool clocks_start_with_it; /* As they do not for an executed program's main thread. */
    int64_t last_wait_ended_ns;
    struct handover handover; /* Of the last lock that it waited for. */
    uint32_t frame;
    int64_t frame_began_ns;
    struct sample_key in_dump; /* For thread_dump.h; holds a use of its stack, if it has one. */
    struct task_clocks dump_clocks;
};

/* A copy of a thread's cell. */
struct noted_call {
    uint64_t sp, fp, return_address, awaited;
    int64_t wait_began_ns;
    enum wait_kind wait_kind;
    uint64_t scope, frame;
};

struct noted_call host_thread_noted_call(const struct host_thread *thread);

struct host_thread *host_thread_find(const struct host *host, uint64_t tid);

/* These add it if need be, and return NULL past the limit. */
struct host_thread *host_thread_get(struct host *host, uint64_t tid);
struct host_thread *host_thread_start(struct host *host, const struct thread_record *record);

/* `cpu_ns` is its clock at the end, or 0. Frees it. */
void host_thread_end(struct host *host, struct host_thread *thread, int64_t time_ns,
                     int64_t cpu_ns);

/* Adds those that did not announce themselves, such as libc's own, as started at `time_ns`. */
void host_threads_discover(struct host *host, int64_t time_ns);

/* Asks /proc, if any thread has been renamed since the last time. */
void host_thread_update_name(const struct host *host, struct host_thread *thread);

void host_threads_clear(struct host *host);

static inline struct sample_key host_thread_key(const struct host_thread *thread,
                                                struct stack *stack, enum thread_state state) {
    return (struct sample_key){stack, thread->name, .tid = thread->tid, .state = state};
}
