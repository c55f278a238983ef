#include "preload/collector/hosts/host_threads.h"

#include "preload/collector/sampling/wall_watch.h"
#include "preload/collector/trace/trace.h"

struct noted_call host_thread_noted_call(const struct host_thread *thread) {
    const struct thread_cell *cell = thread->cell;
    if (!cell)
        return (struct noted_call){0};
    uint32_t kind = cell->wait_kind;
    return (struct noted_call){cell->sp,
                               cell->fp,
                               cell->return_address,
                               cell->awaited,
                               (int64_t)(cell->wait_began_ns & INT64_MAX),
                               kind < WAIT_KIND_COUNT ? kind : WAIT_NONE,
                               cell->scope,
                               cell->frame};
}

struct host_thread *host_thread_find(const struct host *host, uint64_t tid) {
    return table_find(&host->threads, &tid);
}

static struct host_thread *add(struct host *host, uint64_t tid, int64_t time_ns) {
    if (table_count(&host->threads) >= MOST_HOST_THREADS)
        return NULL;
    struct host_thread *thread = table_add(&host->threads, &tid, NULL);
    thread->started_ns = time_ns;
    thread->renames_seen = host->slot->renames - 1;
    return thread;
}

struct host_thread *host_thread_get(struct host *host, uint64_t tid) {
    struct host_thread *thread = host_thread_find(host, tid);
    return thread ? thread : add(host, tid, host->record_ns);
}

struct host_thread *host_thread_start(struct host *host, const struct thread_record *record) {
    struct host_thread *thread = host_thread_get(host, record->event.tid);
    if (!thread)
        return NULL;
    uint64_t number = record->event.address;
    thread->cell = number - 1 < MOST_THREAD_CELLS ? &host->slot->cells[number - 1] : NULL;
    thread->name = thread_name_intern(record->thread_name);
    thread->renames_seen = host->slot->renames - 1; /* That name may be out of date by now. */
    function_plans_meet_thread(host);
    thread->clocks_start_with_it = host->was_forked || record->event.tid != host->slot->pid;
    traces_start_thread(host, thread);
    return thread;
}

static void release_stacks(const struct host_thread *thread) {
    stack_release(thread->watch.blocked_at);
    stack_release(thread->in_dump.stack);
}

void host_thread_end(struct host *host, struct host_thread *thread, int64_t time_ns,
                     int64_t cpu_ns) {
    wall_watch_end_thread(host, thread, time_ns, cpu_ns);
    traces_end_thread(host, thread, time_ns);
    release_stacks(thread);
    table_remove(&host->threads, thread);
}

struct discovery {
    struct host *host;
    int64_t time_ns;
};

static void discover(void *context, pid_t tid) {
    const struct discovery *discovery = context;
    struct host *host = discovery->host;
    if (!host_thread_find(host, tid) && task_read_state((struct task){host->pid, tid}) != TASK_GONE)
        add(host, tid, discovery->time_ns);
}

void host_threads_discover(struct host *host, int64_t time_ns) {
    if (host_has_tasks(host) && task_count(host->pid) != table_count(&host->threads))
        task_list(host->pid, discover, &(struct discovery){host, time_ns});
}

void host_thread_update_name(const struct host *host, struct host_thread *thread) {
    uint32_t renames = host->slot->renames;
    char name[THREAD_NAME_SIZE];
    if (renames != thread->renames_seen && task_read_name(host_task(host, thread), name))
        thread->name = thread_name_intern(name);
    thread->renames_seen = renames;
}

void host_threads_clear(struct host *host) {
    TABLE_FOR_EACH(const struct host_thread, thread, &host->threads)
        release_stacks(thread);
    table_clear(&host->threads);
}
