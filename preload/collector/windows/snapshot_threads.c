#include "preload/collector/windows/snapshot_kinds.h"

#include "preload/collector/base/run.h"

#include <libiberty/libiberty.h>

void snapshot_finish_mutex(struct snapshot *snapshot, const struct host *host,
                           const struct tally *tally) {
    (void)host, (void)tally;
    snapshot->period = 1;
    snapshot_comment(snapshot, "mutex_fraction: %lld", (long long)run.settings.mutex_fraction);
    if (!snapshot->is_empty)
        return;
    snapshot->advice =
        xstrdup(run.settings.mutex_fraction == 1
                    ? "no mutex samples: no thread had to wait for a pthread mutex or rwlock; if "
                      "you expect "
                      "contention, record under a load that keeps several threads busy"
                    : "no mutex samples; set mutex_fraction to 1 to keep every wait");
}

void snapshot_finish_block(struct snapshot *snapshot, const struct host *host,
                           const struct tally *tally) {
    (void)host, (void)tally;
    snapshot->period = 1;
    char rate[QUANTITY_TEXT_SIZE];
    snapshot_comment(snapshot, "block_rate: %s",
                     quantity_format(QUANTITY_NANOSECONDS, run.settings.block_rate_ns, rate));
    if (snapshot->is_empty)
        snapshot->advice =
            xstrdup(run.settings.block_rate_ns
                        ? "no block samples: no wait for a lock, condition, semaphore, barrier or "
                          "thread was seen; sleeps and I/O are in the wall profile"
                        : "no waits are sampled while block_rate is 0; set it to 10us");
}

void snapshot_finish_threadcreate(struct snapshot *snapshot, const struct host *host,
                                  const struct tally *tally) {
    (void)host, (void)tally;
    snapshot->period = 1;
    if (snapshot->is_empty)
        snapshot->advice = xstrdup("no thread was created while threadcreate was counting");
}

static double count_under(const struct snapshot *snapshot, enum stand_in stand_in) {
    double count = 0;
    TABLE_FOR_EACH(const struct sum, sum, &snapshot->sums)
        count += sum->key.stack == stack_stand_in(stand_in);
    return count;
}

void snapshot_explain_invisible(struct snapshot *snapshot, const struct host *host) {
    if (count_under(snapshot, STAND_IN_NOT_VISIBLE))
        snapshot_comment(snapshot,
                         COMMENT_NOTE "threads under [not visible] cannot be read from outside: %s",
                         host_ids_are_ours(host)
                             ? "the kernel refuses; see kernel.yama.ptrace_scope, and whether the "
                               "program has changed its user or made itself non-dumpable"
                             : "the process is in another PID namespace, or /proc is not mounted");
}

void snapshot_finish_threads(struct snapshot *snapshot, const struct host *host,
                             const struct tally *tally) {
    (void)tally;
    snapshot->period = 1;
    TABLE_FOR_EACH(const struct host_thread, thread, &host->threads)
        if (thread->in_dump.stack)
            sums_add(&snapshot->sums, thread->in_dump, COLUMN_COUNT, 1, 0);
    snapshot->is_empty = !table_count(&snapshot->sums);
    snapshot_explain_invisible(snapshot, host);
    if (count_under(snapshot, STAND_IN_UNSAMPLED))
        snapshot_comment(snapshot,
                         COMMENT_NOTE "threads under [unsampled] are running, but got too "
                                      "little CPU time during the dump to say where");
    if (snapshot->is_empty)
        snapshot->advice = xstrdup("no threads: the process had ended");
}
