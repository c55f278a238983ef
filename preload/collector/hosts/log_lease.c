#include "preload/collector/hosts/log_lease.h"

#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/procfs.h"
#include "preload/collector/hosts/roster.h"
#include "preload/collector/output/writer.h"

/* coreutils closes stderr just before it exits, and its user still wants to hear where the files
 * are. So a running first host has let go only when two ticks in a row say so. */
#define CLOSING_GRACE_NS (150 * MILLISECOND_NS)

/* After the first host was killed, for the same message. */
#define LAST_WORDS_NS SECOND_NS

static bool holds(const struct host *host, const struct stat *stream) {
    if (host->is_gone || host->is_exiting)
        return false;
    return !host->pid_is_ours || procfs_has_stderr(host->pid, stream) != ANSWER_NO;
}

void log_lease_tend(bool is_thorough) {
    static int64_t held_ns;
    static bool first_had_ended;
    const struct stat *stream = log_awaited_stream();
    if (!stream || !roster_has_had_hosts())
        return;
    bool first_runs = false, first_is_unwritten = false, first_waits = false;
    FOR_EACH_HOST(host) {
        first_runs |= host->is_first && host->stage != HOST_FINISHED;
        first_is_unwritten |= host->is_first && host->unwritten_batches;
        first_waits |= host->is_first && host->unwritten_batches && !host->is_gone;
    }
    bool first_has_ended = !first_runs && !first_is_unwritten;
    if (!is_thorough && first_has_ended == first_had_ended && roster_is_alive())
        return;
    first_had_ended = first_has_ended;

    bool is_held = first_waits || !held_ns;
    for (const struct host *host = hosts; host && !is_held; host = host->next)
        is_held = holds(host, stream);
    if (is_held)
        held_ns = now_ns();
    if (first_has_ended ? !is_held
                        : now_ns() - held_ns > (first_runs ? CLOSING_GRACE_NS : LAST_WORDS_NS))
        log_close();
}
