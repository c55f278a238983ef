#include "preload/collector/sampling/thread_dump.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/functions/stack_scopes.h"
#include "preload/collector/hosts/intake.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/sampling/remote_stack.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ANSWER_PATIENCE_NS (60 * MILLISECOND_NS)

enum { POLL_US = 2000 };

/* glibc's: the lock word of a contended plain mutex, and the mark of one that processes share. */
enum { MUTEX_CONTENDED = 2, MUTEX_KIND_SHARED = 128, MUTEX_KIND_LIMIT = 1024 };

static bool is_thread(const struct host *host, int tid) {
    return tid > 0 && host_thread_find(host, tid);
}

/* Goes by the futex and not by the hooks, which do not see a condition wait take its mutex back. */
static bool name_mutex(struct host *host, const struct host_thread *thread,
                       const struct task_position *position, struct sample_key *key) {
    int operation = (int)position->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)position->arguments[2];
    bool is_pi = operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
    bool is_plain = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    struct __pthread_mutex_s mutex;
    if (!(is_pi || (is_plain && (expected == MUTEX_CONTENDED || expected & FUTEX_WAITERS))) ||
        !remote_read(host, thread, position->arguments[0], &mutex, sizeof mutex) || !mutex.__lock ||
        mutex.__owner <= 0 || !mutex.__nusers || (unsigned)mutex.__kind >= MUTEX_KIND_LIMIT)
        return false;
    bool is_known = key->wait == WAIT_MUTEX && place_address(key->lock) == position->arguments[0];
    if (!is_known && !is_thread(host, mutex.__owner) && !(mutex.__kind & MUTEX_KIND_SHARED))
        return false;
    key->lock = address_space_locate(&host->space, position->arguments[0]);
    key->wait = WAIT_MUTEX;
    key->holder_tid = mutex.__owner;
    return true;
}

static void name_wait(struct host *host, const struct host_thread *thread,
                      const struct task_position *position, struct sample_key *key) {
    struct noted_call call = host_thread_noted_call(thread);
    key->marks = spans_marks(host, call.scope, call.frame);
    stack_scopes_add(host, key);
    bool is_in_futex = position->is_visible && position->call == SYS_futex;
    if (position->is_visible && !is_in_futex)
        return;
    key->wait = call.wait_kind;
    key->lock = call.wait_kind ? address_space_locate(&host->space, call.awaited) : 0;
    if (!is_in_futex || name_mutex(host, thread, position, key))
        return;
    struct __pthread_rwlock_arch_t rwlock;
    int holder = 0;
    if (call.wait_kind == WAIT_JOIN) /* It waits for the other's id to be cleared. */
        holder = (int)position->arguments[2];
    else if (call.wait_kind == WAIT_RWLOCK &&
             remote_read(host, thread, call.awaited, &rwlock, sizeof rwlock))
        holder = rwlock.__cur_writer;
    key->holder_tid = is_thread(host, holder) ? holder : 0;
}

static void forget(struct host_thread *thread) {
    stack_release(thread->in_dump.stack);
    thread->in_dump = (struct sample_key){0};
}

static bool awaits_answer(const struct host_thread *thread) {
    return thread->in_dump.state == STATE_RUNNING && !thread->in_dump.stack->depth;
}

static void look_at(struct host *host, struct host_thread *thread) {
    struct task task = host_task(host, thread);
    thread->dump_clocks = task_read_clocks(task);
    struct task_position position = task_read_position(task);
    if (position.state == TASK_GONE) {
        host_thread_end(host, thread, now_ns(), 0);
        return;
    }
    char name[THREAD_NAME_SIZE];
    if (task_read_name(task, name))
        thread->name = thread_name_intern(name);
    forget(thread);
    if (position.state == TASK_RUNNING) {
        thread->in_dump =
            host_thread_key(thread, stack_stand_in(STAND_IN_UNSAMPLED), STATE_RUNNING);
        return;
    }
    bool unused;
    struct stack *stack = remote_stack_at(host, thread, &position, &unused);
    thread->in_dump =
        host_thread_key(thread, stack ? stack : stack_stand_in(STAND_IN_NOT_VISIBLE),
                        task_read_state(task) == TASK_STOPPED ? STATE_STOPPED : STATE_BLOCKED);
}

/* Threads are looked at one after another, so a cycle of waits might never have been there. Holders
 * are read once all threads have been seen, and kept for the waiters that have not run since. */
static void name_waits(struct host *host) {
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads) {
        if (thread->in_dump.state == STATE_RUNNING || !thread->in_dump.stack)
            continue;
        struct task_position position = task_read_position(host_task(host, thread));
        name_wait(host, thread, &position, &thread->in_dump);
    }
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads)
        if (thread->in_dump.holder_tid &&
            task_read_clocks(host_task(host, thread)).turns != thread->dump_clocks.turns)
            thread->in_dump.holder_tid = 0;
}

static void begin(struct host *host) {
    host_threads_discover(host, now_ns());
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads) {
        forget(thread);
        if (host_has_tasks(host))
            look_at(host, thread);
        else if (!host->is_gone && !host->execd_ns)
            thread->in_dump =
                host_thread_key(thread, stack_stand_in(STAND_IN_NOT_VISIBLE), STATE_NONE);
    }
}

/* A thread that was running may block before it answers. Returns whether any is still to. */
static bool collect_answers(struct host *host) {
    bool is_waiting = false;
    intake_drain(host, false);
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads)
        if (awaits_answer(thread) && host_has_tasks(host))
            look_at(host, thread);
    TABLE_FOR_EACH(const struct host_thread, thread, &host->threads)
        is_waiting |= awaits_answer(thread) && thread->cell;
    return is_waiting && !host->is_exiting;
}

static bool is_picked(const struct host *host, pid_t only_pid) {
    return host_is_picked(host, only_pid);
}

void thread_dump_gather(pid_t only_pid) {
    int64_t deadline_ns = now_ns() + ANSWER_PATIENCE_NS;
    FOR_EACH_HOST(host) {
        if (is_picked(host, only_pid)) {
            host->channel->header->controls.wants_stacks = true;
            begin(host);
        }
    }
    for (bool is_waiting = true; is_waiting && now_ns() < deadline_ns;) {
        is_waiting = false;
        FOR_EACH_HOST(host)
            is_waiting |= is_picked(host, only_pid) && collect_answers(host);
        if (is_waiting)
            usleep(POLL_US);
    }
    FOR_EACH_HOST(host)
        if (is_picked(host, only_pid) && host_has_tasks(host))
            name_waits(host);
    for (struct channel *channel = channels; channel; channel = channel->next)
        channel->header->controls.wants_stacks = false;
}

void thread_dump_take_answer(struct host *host, struct sample_key key) {
    struct host_thread *thread = host_thread_find(host, key.tid);
    if (!thread || !thread->in_dump.stack ||
        (!awaits_answer(thread) && thread->in_dump.state != STATE_NONE))
        return;
    forget(thread);
    thread->in_dump = key;
    thread->in_dump.state = STATE_RUNNING;
    stack_use(key.stack);
}
