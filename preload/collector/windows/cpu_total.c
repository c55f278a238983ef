#include "preload/collector/windows/cpu_total.h"

#include "preload/collector/base/procfs.h"
#include "preload/collector/base/run.h"

#include <math.h>

struct thread_total {
    uint64_t tid;
    double cpu_ns;
};

/* Negative if not known. A process that has exec'd something unprofiled keeps its clock. */
static double cpu_used_ns(const struct host *host, const struct tally *tally) {
    int64_t cpu_ns = tally->began_cpu_ns < 0 ? -1 : host_cpu_ns(host);
    if (cpu_ns < 0 || (host->was_forked && !host->is_exiting &&
                       procfs_maps_file(host->pid, &host->channel->file) == ANSWER_NO))
        return -1;
    return (double)(cpu_ns - tally->began_cpu_ns);
}

static struct table totals_by_thread(const struct table *sums) {
    struct table threads = TABLE_OF(struct thread_total, tid);
    TABLE_FOR_EACH(const struct sum, sum, sums) {
        if (sum->values[COLUMN_AMOUNT] > 0)
            ((struct thread_total *)table_add(&threads, &sum->key.tid, NULL))->cpu_ns +=
                sum->values[COLUMN_AMOUNT];
    }
    return threads;
}

/* A thread's time since its last sample is about the same however long it has run. */
static void add_to_each_thread(struct table *sums, const struct table *threads, double each_ns) {
    TABLE_FOR_EACH(struct sum, sum, sums) {
        const struct thread_total *thread = table_find(threads, &sum->key.tid);
        if (thread)
            sum->values[COLUMN_AMOUNT] *= 1 + each_ns / thread->cpu_ns;
    }
}

/* A window's edges fall between samples, which leaves each live thread a sample or two off. That
 * much goes to the threads' own samples. More is time that no sample could see. */
bool cpu_total_match(struct table *sums, const struct host *host, const struct tally *tally,
                     int64_t period_ns) {
    double used_ns = cpu_used_ns(host, tally), sampled_ns = sums_total(sums, COLUMN_AMOUNT);
    double missing_ns = used_ns - sampled_ns, noise_ns = used_ns / 100;
    if (used_ns < 0 || fabs(missing_ns) <= noise_ns)
        return false;
    if (missing_ns < 0) {
        TABLE_FOR_EACH(struct sum, sum, sums)
            sum->values[COLUMN_AMOUNT] *= used_ns / sampled_ns;
        return false;
    }
    struct table threads = totals_by_thread(sums);
    double thread_count = (double)table_count(&threads);
    double edge_ns = 2 * fmax((double)period_ns, (double)run.tick_ns);
    double edges_ns = edge_ns * fmin(thread_count, fmax(host->slot->live_threads, 1));
    bool is_explained = missing_ns <= fmin(edges_ns + noise_ns, 3 * sampled_ns);
    if (is_explained)
        add_to_each_thread(sums, &threads, missing_ns / thread_count);
    else
        sums_add(sums, stand_in_key(STAND_IN_UNSAMPLED), COLUMN_COUNT, 0, missing_ns);
    table_clear(&threads);
    return !is_explained && missing_ns >= edge_ns;
}
