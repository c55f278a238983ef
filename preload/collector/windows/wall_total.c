#include "preload/collector/windows/wall_total.h"

#include "preload/collector/sampling/wall_watch.h"

#include <math.h>

struct thread_total {
    uint64_t tid;
    const char *name;
    double ns[STATE_COUNT]; /* Under STATE_NONE, its life. */
};

static double time_since(const struct tally *tally, int64_t began_ns, int64_t end_ns) {
    return fmax((double)end_ns - fmax((double)began_ns, (double)tally_since_ns(tally, SOURCE_WALL)),
                0);
}

static void add_live_threads(struct table *sums, const struct host *host, const struct tally *tally,
                             int64_t end_ns) {
    TABLE_FOR_EACH(const struct host_thread, thread, &host->threads) {
        if (!tally->saving)
            sums_add(sums, wall_life_key(thread), COLUMN_COUNT, 0,
                     time_since(tally, thread->started_ns, end_ns));
        struct sample_key key = host_thread_key(thread, thread->watch.blocked_at, STATE_BLOCKED);
        key.marks = thread->watch.marks;
        double blocked_ns = time_since(tally, thread->watch.since_ns, end_ns);
        if (key.stack && tally_takes(tally, &key.marks))
            sums_add(sums, key, COLUMN_COUNT, blocked_ns / (double)wall_watch_period_ns(),
                     blocked_ns);
    }
}

static struct table totals_by_thread(const struct table *sums) {
    struct table threads = TABLE_OF(struct thread_total, tid);
    TABLE_FOR_EACH(const struct sum, sum, sums) {
        struct thread_total *thread = table_add(&threads, &sum->key.tid, NULL);
        thread->ns[sum->key.state] += sum->values[COLUMN_AMOUNT];
        if (sum->key.state == STATE_NONE)
            thread->name = sum->key.thread_name;
    }
    return threads;
}

/* CPU samples leave out the time spent waiting for a CPU, so they are stretched over all that was
 * not blocked. Where no look can tell, the rest is blocked. */
static double factor_for(const struct thread_total *thread, enum thread_state state,
                         bool was_watched) {
    const double *ns = thread->ns;
    if (!thread->tid || !ns[STATE_NONE])
        return 1;
    if (state == STATE_NONE)
        return 0;
    if (state == STATE_BLOCKED)
        return fmin(ns[STATE_NONE] / ns[STATE_BLOCKED], 1);
    double factor = fmax(ns[STATE_NONE] - ns[STATE_BLOCKED], 0) / ns[STATE_RUNNING];
    return was_watched ? factor : fmin(factor, 1);
}

static void add_remainder(struct table *sums, const struct thread_total *thread, bool was_watched) {
    const double *ns = thread->ns;
    double rest_ns = ns[STATE_NONE] - ns[STATE_BLOCKED] - ns[STATE_RUNNING];
    struct sample_key key = {
        stack_stand_in(was_watched ? STAND_IN_UNSAMPLED : STAND_IN_NOT_VISIBLE), thread->name,
        .tid = thread->tid, .state = was_watched ? STATE_RUNNING : STATE_BLOCKED};
    if (thread->tid && rest_ns > 0 && !(was_watched && ns[STATE_RUNNING] > 0))
        sums_add(sums, key, COLUMN_COUNT, 0, rest_ns);
}

bool wall_total_match(struct table *sums, const struct host *host, const struct tally *tally,
                      int64_t end_ns) {
    add_live_threads(sums, host, tally, end_ns);
    struct table threads = totals_by_thread(sums);
    bool was_watched = host_ids_are_ours(host), has_stacks = false;
    TABLE_FOR_EACH(struct sum, sum, sums) {
        has_stacks |= sum->key.stack->depth > 0;
        if (sum->values[COLUMN_AMOUNT] > 0)
            sum->values[COLUMN_AMOUNT] *=
                factor_for(table_find(&threads, &sum->key.tid), sum->key.state, was_watched);
    }
    TABLE_FOR_EACH(const struct thread_total, thread, &threads)
        add_remainder(sums, thread, was_watched);
    table_clear(&threads);
    return has_stacks;
}
