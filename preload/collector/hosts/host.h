/* One profiled process, and all that has been counted for it. */
#pragma once

#include "preload/collector/counts/contention.h"
#include "preload/collector/hosts/channel.h"
#include "preload/collector/hosts/host_threads.h"
#include "preload/collector/hosts/jit_maps.h"
#include "preload/collector/hosts/live_heap.h"
#include "preload/collector/hosts/tally.h"
#include "preload/collector/sampling/perf_events.h"

enum host_stage {
    HOST_EXPECTED, /* Its parent was about to fork. */
    HOST_RUNNING,
    HOST_FINISHED, /* Its windows are closed; the process may still be there. */
};

struct stack_lane {
    struct stack *stack; /* The last that arrived, with a use taken. */
    uint32_t number;
};

struct host {
    enum host_stage stage;
    int64_t stage_began_ns;
    uint64_t serial;
    pid_t pid;
    bool is_first, was_forked;
    bool pid_is_ours;   /* It means something in the collector's PID namespace. */
    bool pid_is_proven; /* A forked child's: that process has been seen to map the channel. */
    bool is_exiting, is_gone;
    int64_t execd_ns;      /* When it was found to run another program; 0 if not. */
    int64_t exec_check_ns; /* The age at which to look for that next. */
    int pidfd;
    size_t unwritten_batches;
    bool has_late_purge; /* A gc whose outcome is to go to the log. */

    struct channel *channel;
    struct slot *slot;
    uint32_t slot_index, claim;
    struct ring_reader reader;
    int64_t record_ns; /* The time of the record that is being counted. */
    int64_t stalled_since_ns;
    uint64_t stalled_end;
    uint64_t losses_seen[LOSS_COUNT];

    struct image *image;
    struct address_space space;
    struct stack_lane lanes[LANE_COUNT];
    struct jit_search *jit_search; /* NULL until its map is first looked for. */
    struct live_heap heap;
    uint64_t untracked_blocks;
    double growth_dump_bytes; /* What was live at the last dump for heap_growth. */
    struct table threads, open_scopes;
    struct host_functions functions;
    bool has_spans;
    uint32_t ticket_read;     /* The ring has been read since this one was taken. */
    int64_t watched_since_ns; /* By wall_watch.h; 0 if it is not. */
    struct contention contention;
    struct tally *totals;     /* The first of its tallies; one for each open window follows. */
    struct table handed_over; /* How much of each sum of the totals tree_totals.h has. */

    struct host *next;
};

extern struct host *hosts;          /* Oldest first. */
extern uint64_t hosts_lost_records; /* Of all hosts that there have been. */

#define FOR_EACH_HOST(host) for (struct host *host = hosts; host; host = host->next) // NOLINT

/* Takes its own uses of the channel and the image. NULL if the slot is not there, or is in use. */
struct host *host_create(struct channel *channel, uint32_t slot_index, struct image *image);

/* The child has its parent's modules and live heap, and nothing else. */
struct host *host_create_child(const struct host *parent, const struct fork_record *record);

/* Frees what it has counted. */
void host_forget_counts(struct host *host);
void host_destroy(struct host *host);

static inline bool host_is_profiled(const struct host *host) {
    return host->stage == HOST_RUNNING && host->image->is_selected;
}

/* By a command that names this pid, or with 0 none. */
static inline bool host_is_picked(const struct host *host, pid_t pid) {
    return host_is_profiled(host) && (!pid || host->pid == pid);
}

void host_charge(struct host *host, enum source source, struct sample_key key, double count,
                 double amount);

void host_charge_stretch(struct host *host, enum source source, struct sample_key key, double count,
                         int64_t began_ns, int64_t ended_ns);

void host_count_lost(struct host *host, enum source source, uint64_t records);

/* Whether its process and thread ids are those of the collector's /proc. */
bool host_ids_are_ours(const struct host *host);

/* Whether /proc can still be asked about its threads. */
static inline bool host_has_tasks(const struct host *host) {
    return host_ids_are_ours(host) && !host->is_gone && !host->execd_ns;
}

/* Whether /proc/PID is this host now. A forked child names its own pid, and could name another
 * user's process, so that is checked. */
bool host_is_in_procfs(struct host *host);

static inline struct task host_task(const struct host *host, const struct host_thread *thread) {
    return (struct task){host->pid, (pid_t)thread->tid};
}

static inline struct perf_request host_perf_request(const struct host *host, pid_t tid,
                                                    int signal) {
    return (struct perf_request){.host_serial = host->serial,
                                 .pid = host->pid,
                                 .tid = tid,
                                 .signal = signal,
                                 .pid_is_hearsay = host->was_forked,
                                 .channel_file = host->channel->file};
}

/* The process's CPU clock; negative if it cannot be read. */
int64_t host_cpu_ns(const struct host *host);
