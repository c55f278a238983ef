#include "preload/collector/sampling/wall_watch.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/functions/stack_scopes.h"
#include "preload/collector/hosts/intake.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/sampling/remote_stack.h"
#include "preload/collector/windows/saved_scopes.h"
#include "preload/collector/windows/windows.h"

#include <math.h>
#include <stdlib.h>

#define AUTO_PERIOD_NS (10 * MILLISECOND_NS)
#define FRAMES_PERIOD_NS (4 * MILLISECOND_NS)
#define SAVING_PERIOD_NS MILLISECOND_NS
#define FRAMES_LINGER_NS (2 * SECOND_NS)
#define PERIOD_FOR_EACH_THREAD_NS (20 * MICROSECOND_NS)
#define IDLE_AFTER_NS SECOND_NS
#define DISCOVERY_NS (100 * MILLISECOND_NS)

enum {
    AUTO_CPU_SHARE = 20, /* With `auto`, rounds take at most one part in this many of a core. */
    CHECKS_PER_ROUND = 2,
    MOST_UNPLACED_PERIODS = 4,
};

static int64_t next_ns = NEVER, last_round_ns, discovered_ns, period_ns = AUTO_PERIOD_NS;
static int64_t check_every_ns, stirred_ns, thread_count;
static double round_cost_ns;

int64_t wall_watch_next_ns(void) {
    return next_ns;
}

int64_t wall_watch_period_ns(void) {
    return period_ns;
}

static void charge_blocked(struct host *host, const struct host_thread *thread, struct stack *stack,
                           int64_t began_ns, int64_t ended_ns) {
    struct sample_key key = host_thread_key(thread, stack, STATE_BLOCKED);
    key.marks = thread->watch.marks;
    stack_scopes_add(host, &key);
    if (ended_ns > began_ns)
        host_charge_stretch(host, SOURCE_WALL, key,
                            (double)(ended_ns - began_ns) / (double)period_ns, began_ns, ended_ns);
}

static bool clocks_are_equal(struct task_clocks a, struct task_clocks b) {
    return a.turns && a.turns == b.turns && a.run_ns == b.run_ns;
}

/* A thread that wakes during the walk leaves rubbish, which does not lead to a root. */
static struct stack *stack_of(struct host *host, struct host_thread *thread,
                              const struct task_position *position, struct task_clocks clocks) {
    struct stack *stack = remote_stack_at(host, thread, position, &thread->watch.is_in_hooked_call);
    if (!stack)
        return stack_stand_in(STAND_IN_NOT_VISIBLE);
    if (!stack->root || !clocks.turns ||
        clocks_are_equal(clocks, task_read_clocks(host_task(host, thread))))
        return stack;
    stack_release(stack);
    return stack_stand_in(STAND_IN_UNSAMPLED);
}

/* What one look found. */
struct look {
    int64_t time_ns;
    int64_t still_ns; /* Until when the thread is known to have stayed where it last was. */
    struct task_clocks clocks;
    struct stack *blocked_at; /* NULL if it is running. */
    bool kept_running;        /* It is known not to have blocked since the last look. */
};

static bool has_not_woken(struct watch *watch, struct task task) {
    uint64_t before = watch->wakings;
    watch->wakings = task_read_wakings(task);
    return before && before == watch->wakings;
}

static void count_blocked_time(struct watch *watch, const struct look *look) {
    int64_t elapsed_ns = look->time_ns - watch->since_ns, queued_ns = 0;
    int64_t missing_ns = look->blocked_at    ? elapsed_ns
                         : watch->blocked_at ? look->still_ns - watch->since_ns
                                             : 0;
    if (watch->has_clocks && look->clocks.turns) {
        queued_ns = look->clocks.queued_ns - watch->clocks.queued_ns;
        missing_ns = elapsed_ns - (look->clocks.run_ns - watch->clocks.run_ns) - queued_ns;
    }
    if (look->kept_running)
        blocked_time_doubt(&watch->blocked, (double)missing_ns);
    else
        blocked_time_add(&watch->blocked, (double)missing_ns, (double)(run.tick_ns + queued_ns));
}

/* Shares the blocked time since the last look between where it was then and where it is now. */
static void share_out(struct host *host, struct host_thread *thread, const struct look *look) {
    struct watch *watch = &thread->watch;
    if (!look->blocked_at && !watch->blocked_at) {
        /* Much more than a look's worth is time that a hypervisor took, not a wait. */
        double gap_ns = fmax((double)period_ns, (double)(look->time_ns - last_round_ns));
        blocked_time_limit(&watch->blocked, MOST_UNPLACED_PERIODS * gap_ns);
        return;
    }
    int64_t amount_ns = blocked_time_take(&watch->blocked);
    int64_t new_ns = look->blocked_at ? amount_ns : 0;
    if (watch->blocked_at) {
        new_ns = earlier(new_ns, earlier(look->time_ns - look->still_ns, amount_ns) / 2);
        charge_blocked(host, thread, watch->blocked_at, watch->since_ns,
                       watch->since_ns + amount_ns - new_ns);
    }
    struct noted_call call = host_thread_noted_call(thread);
    watch->marks = spans_marks(host, call.scope, call.frame);
    if (look->blocked_at)
        charge_blocked(host, thread, look->blocked_at, look->time_ns - new_ns, look->time_ns);
}

static void look_at(struct host *host, struct host_thread *thread, uint32_t calls,
                    bool has_stirred) {
    struct watch *watch = &thread->watch;
    struct task task = host_task(host, thread);
    struct task_clocks clocks = task_read_clocks(task);
    int64_t time_ns = now_ns(), still_ns = has_stirred ? last_round_ns : watch->checked_ns;
    still_ns = still_ns > watch->since_ns ? still_ns : watch->since_ns;
    bool has_called = calls != watch->calls_seen;
    watch->checked_ns = time_ns;
    watch->calls_seen = calls;
    watch->was_sampled = false;
    host_thread_update_name(host, thread);
    /* Also for one that waits for a CPU: that time shows in its clocks only once it has had one. */
    if (clocks_are_equal(clocks, watch->clocks))
        return;
    struct task_position position = task_read_position(task);
    if (position.state == TASK_GONE) {
        /* One that is gone in mid-wait was killed with its host, whose end will count the wait. */
        if (host_thread_noted_call(thread).wait_kind == WAIT_NONE)
            host_thread_end(host, thread, time_ns, 0);
        return;
    }
    struct look look = {.time_ns = time_ns, .still_ns = still_ns, .clocks = clocks};
    if (position.state != TASK_RUNNING)
        look.blocked_at = stack_of(host, thread, &position, clocks);
    else if (!watch->blocked_at && !has_called)
        look.kept_running = has_not_woken(watch, task);
    count_blocked_time(watch, &look);
    share_out(host, thread, &look);
    stack_release(watch->blocked_at);
    watch->blocked_at = look.blocked_at;
    watch->since_ns = time_ns;
    watch->clocks = clocks;
    watch->has_clocks = clocks.turns;
}

static void begin_watching(const struct host *host, struct host_thread *thread) {
    bool is_new = thread->started_ns > host->watched_since_ns;
    thread->watch.since_ns = is_new ? thread->started_ns : host->watched_since_ns;
    thread->watch.has_clocks = is_new && thread->clocks_start_with_it;
}

/* A thread that blocks past the hooks gives no sign when it moves. It is checked often at first, so
 * that the error is a small part of its wait. */
static bool check_is_due(const struct watch *watch, int64_t time_ns) {
    int64_t every_ns = check_every_ns;
    if (!watch->is_in_hooked_call)
        every_ns = earlier(every_ns, (time_ns - watch->since_ns) / 4);
    return time_ns - watch->checked_ns >= every_ns;
}

static bool only_scopes_are_wanted(const struct host *host) {
    const struct tally *tally = host->totals->next;
    while (tally && (tally->saving || !kinds_need(tally->window->kinds, SOURCE_WALL)))
        tally = tally->next;
    return !tally;
}

static void look_at_host(struct host *host, int64_t time_ns) {
    bool skips_others = only_scopes_are_wanted(host);
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads) {
        struct watch *watch = &thread->watch;
        if (skips_others && !watch->blocked_at && !host_thread_noted_call(thread).scope) {
            *watch = (struct watch){.since_ns = time_ns};
            continue;
        }
        uint32_t calls =
            thread->cell ? atomic_load_explicit(&thread->cell->calls, memory_order_relaxed) : 0;
        bool has_stirred = !watch->blocked_at || watch->was_sampled || calls != watch->calls_seen;
        if (!watch->since_ns)
            begin_watching(host, thread);
        if (has_stirred)
            stirred_ns = time_ns;
        if (has_stirred || check_is_due(watch, time_ns))
            look_at(host, thread, calls, has_stirred);
    }
}

/* Frames and saved scopes are short, and each is read by itself. Otherwise rounds are fewer where
 * they are long or find nothing; the clocks keep the amounts right. */
static int64_t auto_period_ns(int64_t time_ns) {
    double wanted_ns = fmax(AUTO_PERIOD_NS, (double)(thread_count * PERIOD_FOR_EACH_THREAD_NS));
    if (saved_scopes_need(SOURCE_WALL))
        wanted_ns = SAVING_PERIOD_NS;
    else if (time_ns - spans_last_frame_ns() < FRAMES_LINGER_NS)
        wanted_ns = FRAMES_PERIOD_NS;
    else if (time_ns - stirred_ns > IDLE_AFTER_NS)
        wanted_ns *= 2;
    return (int64_t)fmax(wanted_ns, AUTO_CPU_SHARE * round_cost_ns);
}

static void do_round(void) {
    int64_t time_ns = now_ns(), began_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread_count = 0;
    bool discovers = time_ns - discovered_ns >= DISCOVERY_NS;
    FOR_EACH_HOST(host) {
        if (!host->watched_since_ns || host->is_exiting || !host_has_tasks(host))
            continue;
        intake_drain(host, false);
        if (discovers)
            host_threads_discover(host, time_ns);
        look_at_host(host, time_ns);
        thread_count += (int64_t)table_count(&host->threads);
    }
    last_round_ns = time_ns;
    discovered_ns = discovers ? time_ns : discovered_ns;

    int64_t hz = run.settings.wall_hz;
    round_cost_ns +=
        ((double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns) - round_cost_ns) / 8;
    period_ns = hz == WALL_HZ_AUTO ? auto_period_ns(time_ns) : SECOND_NS / hz;
    check_every_ns = period_ns * (thread_count / CHECKS_PER_ROUND);
    /* At random, so as not to keep step with a host's own timer. */
    next_ns = time_ns + period_ns / 2 + random() % period_ns;
}

static void stop_watching(struct host *host) {
    host->watched_since_ns = 0;
    TABLE_FOR_EACH(struct host_thread, thread, &host->threads) {
        stack_release(thread->watch.blocked_at);
        thread->watch = (struct watch){0};
    }
}

void wall_watch_tend(void) {
    bool is_wanted = windows_need(SOURCE_WALL);
    if (!is_wanted && next_ns == NEVER)
        return;
    FOR_EACH_HOST(host) {
        int64_t since_ns = host_is_profiled(host) ? windows_need_since_ns(host, SOURCE_WALL) : 0;
        if (since_ns && !host->watched_since_ns) {
            host->watched_since_ns = since_ns;
            host_threads_discover(host, since_ns);
        } else if (!since_ns && host->watched_since_ns) {
            stop_watching(host);
        }
    }
    if (!is_wanted)
        next_ns = NEVER;
    else if (next_ns == NEVER || next_ns <= now_ns() ||
             (run.settings.wall_hz == WALL_HZ_AUTO && 3 * auto_period_ns(now_ns()) < period_ns))
        do_round();
}

void wall_watch_end_thread(struct host *host, struct host_thread *thread, int64_t time_ns,
                           int64_t cpu_ns) {
    host_charge_stretch(host, SOURCE_WALL, wall_life_key(thread), 0, thread->started_ns, time_ns);
    struct watch *watch = &thread->watch;
    if (!host->watched_since_ns || !host_has_tasks(host))
        return;
    if (!watch->since_ns)
        begin_watching(host, thread);
    blocked_time_add(&watch->blocked, 0, (double)run.tick_ns);
    bool knows_cpu = cpu_ns > watch->clocks.run_ns && watch->has_clocks;
    int64_t unblocked_ns =
        knows_cpu ? cpu_ns - watch->clocks.run_ns - (int64_t)watch->blocked.unplaced_ns : 0;
    if (watch->blocked_at || knows_cpu)
        charge_blocked(host, thread,
                       watch->blocked_at ? watch->blocked_at : stack_stand_in(STAND_IN_UNSAMPLED),
                       watch->since_ns, earlier(time_ns, time_ns - unblocked_ns));
}
