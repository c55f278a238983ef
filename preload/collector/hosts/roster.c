#include "preload/collector/hosts/roster.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/procfs.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/handicaps.h"
#include "preload/collector/hosts/intake.h"
#include "preload/collector/output/output_folder.h"
#include "preload/collector/output/tree_totals.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/windows/saved_scopes.h"
#include "preload/collector/windows/windows.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHILD_PATIENCE_NS (10 * SECOND_NS)
#define EXEC_PATIENCE_NS (250 * MILLISECOND_NS) /* For the new image to join. */
#define UNWATCHED_EXIT_NS SECOND_NS

enum { CATCH_UP_TRIES = 100, CATCH_UP_PAUSE_US = 200 };

static bool has_had_hosts;

static bool is_alive(const struct host *host) {
    return !host->is_gone && !host->is_exiting;
}

bool roster_is_alive(void) {
    FOR_EACH_HOST(host)
        if (is_alive(host))
            return true;
    return false;
}

bool roster_has_had_hosts(void) {
    return has_had_hosts;
}

static void enter_stage(struct host *host, enum host_stage stage) {
    host->stage = stage;
    host->stage_began_ns = now_ns();
}

static void notice_end(void *context) {
    struct host *host = context;
    if (poll(&(struct pollfd){.fd = host->pidfd, .events = POLLIN}, 1, 0) == 1) {
        host->is_gone = true;
        loop_close(&host->pidfd);
    }
}

static void begin_running(struct host *host, pid_t pid, bool pid_is_ours) {
    enter_stage(host, HOST_RUNNING);
    host->pid = pid;
    host->pid_is_ours = pid_is_ours && pid > 0;
    if (!host->pid_is_ours)
        return;
    host->pidfd = budget_keep_descriptor((int)syscall(SYS_pidfd_open, pid, 0), DESCRIPTOR_WANTED);
    if (host->pidfd >= 0)
        loop_watch(host->pidfd, EPOLLIN, notice_end, host);
    else
        host->is_gone = errno == ESRCH;
}

static void finish(struct host *host) {
    if (host->stage == HOST_RUNNING) {
        intake_drain(host, true);
        handicaps_report(host);
        if (host->is_first && !roster_is_alive() && !batch_was_ever_numbered())
            log_say(
                "%s ended before a window was opened or a dump asked for, so nothing was written",
                host->image->program);
        windows_end_host(host, !roster_is_alive());
        saved_scopes_end(host, 0); /* Any that a process still at work has begun meanwhile. */
        tree_totals_end_host(host);
    }
    host_forget_counts(host);
    enter_stage(host, HOST_FINISHED);
}

/* The claim may not be freed under a child that is just arriving. */
static void await_child(struct host *host, bool is_abandoned) {
    struct channel *channel = host->channel;
    if (host->slot->phase != SLOT_EMPTY) {
        begin_running(host, (pid_t)host->slot->pid,
                      !host->slot->ids_are_foreign && !channel->ids_are_foreign);
        return;
    }
    uint32_t claim = host->claim;
    bool is_late = now_ns() - host->stage_began_ns > CHILD_PATIENCE_NS;
    host->is_gone =
        is_abandoned ||
        (is_late && atomic_compare_exchange_strong(&channel->header->claims[host->slot_index],
                                                   &claim, CLAIM_TAKEN));
}

/* A child's exec does not abandon the channel. Asking /proc costs, and most children that exec do
 * so early, so each look comes at twice the age of the last. */
static bool child_has_execd(struct host *host) {
    int64_t age_ns = now_ns() - host->stage_began_ns;
    if (!host->was_forked || !host->pid_is_ours || age_ns < host->exec_check_ns)
        return false;
    host->exec_check_ns = 2 * age_ns;
    /* The second question checks that this kernel's /proc shows the channel at all. */
    return procfs_maps_file(host->pid, &host->channel->file) == ANSWER_NO &&
           procfs_maps_file(getpid(), &host->channel->file) == ANSWER_YES;
}

static void look_for_silent_end(struct host *host, bool is_abandoned) {
    if (host->pidfd < 0 && host->pid_is_ours) {
        host->is_gone |= kill(host->pid, 0) && errno == ESRCH;
    } else if (host->pidfd < 0) {
        host->is_gone |= is_abandoned || (host->stage == HOST_FINISHED &&
                                          now_ns() - host->stage_began_ns > UNWATCHED_EXIT_NS);
    }
    /* An exit unmaps the channel too, so the phase is read last. */
    if (!host->execd_ns && is_alive(host) && (is_abandoned || child_has_execd(host)) &&
        host->slot->phase != SLOT_EXITING)
        host->execd_ns = now_ns();
}

static void read_news(struct host *host, bool is_thorough) {
    bool is_abandoned = host->channel->is_abandoned;
    if (host->stage == HOST_EXPECTED)
        await_child(host, is_abandoned);
    if (is_thorough && host->stage != HOST_EXPECTED)
        look_for_silent_end(host, is_abandoned);
    if (host->stage == HOST_RUNNING && (is_thorough || host->channel->was_rung || host->is_gone)) {
        host->is_exiting = host->slot->phase == SLOT_EXITING;
        intake_drain(host, false);
        handicaps_report(host);
    }
}

static bool has_just_ended(const struct host *host) {
    bool has_left = host->execd_ns && now_ns() - host->execd_ns > EXEC_PATIENCE_NS;
    return host->stage != HOST_FINISHED && (!is_alive(host) || has_left);
}

/* The first host waits for all that is submitted before its own files. When it is PID 1, the kernel
 * kills the other hosts and the collector as soon as that wait is over. */
static void finish_others_before(const struct host *first) {
    bool ends_all = first->pid == 1 && first->is_exiting;
    FOR_EACH_HOST(host) {
        if (host == first)
            continue;
        read_news(host, true);
        host->is_gone |= ends_all;
        if (has_just_ended(host))
            finish(host);
    }
}

void roster_tend(bool is_thorough) {
    channels_look(is_thorough);
    FOR_EACH_HOST(host) {
        read_news(host, is_thorough);
        if (has_just_ended(host) && host->is_first)
            finish_others_before(host);
        if (has_just_ended(host))
            finish(host);
    }
}

void roster_catch_up(void) {
    roster_tend(true);
    /* A thread that lost the CPU in the middle of a record holds up those behind it. */
    int tries = 0;
    FOR_EACH_HOST(host) {
        uint64_t end = host->reader.end;
        while (host->stage == HOST_RUNNING && host->reader.position < end &&
               tries++ < CATCH_UP_TRIES) {
            usleep(CATCH_UP_PAUSE_US);
            intake_drain(host, false);
        }
    }
}

void roster_release_finished(void) {
    for (struct host *host = hosts, *next; host; host = next) {
        next = host->next;
        if (host->stage != HOST_FINISHED || host->unwritten_batches)
            continue;
        if (host->is_gone)
            host_destroy(host);
        else if (host->is_exiting && !host->slot->files_written)
            channel_signal(&host->slot->files_written, 1);
    }
}

/* An image that is followed by another was a launcher: its empty profiles are of no interest. */
static void end_earlier_images(const struct host *successor) {
    FOR_EACH_HOST(host) {
        if (host == successor || host->pid != successor->pid || !host->pid_is_ours || host->is_gone)
            continue;
        host->is_gone = true;
        host->execd_ns = now_ns();
        host->is_first = false;
        loop_close(&host->pidfd);
        if (host->stage != HOST_FINISHED)
            finish(host);
    }
}

void roster_admit(int channel_fd, const struct join_message *join, pid_t pid) {
    struct image *image = image_create(join);
    struct channel *channel = channel_open(channel_fd, join->segment_id, pid);
    if (!channel) {
        handicaps_report_refusal(image->program);
        image_release(image);
        return;
    }
    struct host *host = host_create(channel, 0, image);
    if (host) {
        if (!has_had_hosts)
            output_folder_choose(image->program, pid);
        has_had_hosts = true;
        channel->ids_are_foreign = (pid_t)join->pid != pid;
        host->is_first = pid == (pid_t)run.address.first_pid;
        begin_running(host, pid, true);
        windows_add_host(host, (int64_t)host->slot->start_cpu_ns);
        sampling_plan_tell(channel);
        channel_signal(&channel->header->collector_pid, getpid());
        roster_tend(false); /* The image before it may be a fork that has not been noticed yet. */
        end_earlier_images(host);
    }
    image_release(image);
    channel_release(channel);
}
