#include "preload/collector/hosts/host.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/procfs.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/handicaps.h"
#include "preload/collector/hosts/spans.h"
#include "proto/list.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

struct host *hosts;
uint64_t hosts_lost_records;

static void charge_waiting(void *host, struct sample_key key, double waits, double delay_ns) {
    host_charge(host, SOURCE_MUTEX, key, waits, delay_ns);
}

static void follow_heap(void *context, const struct sample_key *key, double objects, double bytes) {
    struct host *host = context;
    for (struct tally *tally = host->totals; tally; tally = tally->next)
        tally_follow_heap(tally, key, objects, bytes, host->heap.bytes, host->record_ns);
}

struct host *host_create(struct channel *channel, uint32_t slot_index, struct image *image) {
    static uint64_t last_serial;
    struct host **link = &hosts;
    for (; *link; link = &(*link)->next)
        if ((*link)->channel == channel && (*link)->slot_index == slot_index)
            return NULL;
    struct slot *slot = channel_map_slot(channel, slot_index);
    if (!slot) {
        handicaps_report_refusal(image->program);
        return NULL;
    }
    struct host *host = *link = XNEW(struct host);
    *host = (struct host){
        .stage_began_ns = now_ns(),
        .serial = ++last_serial,
        .pidfd = -1,
        .channel = channel,
        .slot = slot,
        .slot_index = slot_index,
        .reader = {.ring = &slot->ring},
        .image = image_use(image),
        .heap = live_heap_create(follow_heap, host),
        .threads = TABLE_OF(struct host_thread, tid),
        .open_scopes = spans_create_table(),
        .contention = contention_create(charge_waiting, host),
        .totals = tally_create(NULL, kinds_sources(kinds_counting(~0u)), -1),
    };
    return host;
}

struct host *host_create_child(const struct host *parent, const struct fork_record *record) {
    struct host *child = host_create(parent->channel, record->slot, parent->image);
    if (child) {
        child->was_forked = true;
        child->claim = record->claim;
        child->space = address_space_copy(&parent->space);
        live_heap_copy(&child->heap, &parent->heap);
        child->growth_dump_bytes = child->heap.bytes;
    }
    return child;
}

static void forget_lanes(struct host *host) {
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        stack_release(host->lanes[lane].stack);
        host->lanes[lane].stack = NULL;
    }
}

void host_forget_counts(struct host *host) {
    forget_lanes(host);
    contention_clear(&host->contention);
    for (struct tally *tally; (tally = host->totals);) {
        host->totals = tally->next;
        tally_destroy(tally);
    }
    table_clear(&host->handed_over);
    live_heap_clear(&host->heap);
    host_threads_clear(host);
    table_clear(&host->open_scopes);
    range_index_free(&host->functions.scopes);
    host->watched_since_ns = 0;
    address_space_clear(&host->space);
    jit_maps_forget(host);
}

void host_destroy(struct host *host) {
    LIST_UNLINK(hosts, host);
    host_forget_counts(host);
    image_release(host->image);
    channel_return_slot(host->channel, host->slot_index, host->slot);
    loop_close(&host->pidfd);
    free(host);
}

void host_charge(struct host *host, enum source source, struct sample_key key, double count,
                 double amount) {
    for (struct tally *tally = host->totals; tally; tally = tally->next)
        tally_add(tally, source, key, count, amount);
}

void host_charge_stretch(struct host *host, enum source source, struct sample_key key, double count,
                         int64_t began_ns, int64_t ended_ns) {
    for (struct tally *tally = host->totals; tally; tally = tally->next)
        tally_add_stretch(tally, source, key, count, began_ns, ended_ns);
}

void host_count_lost(struct host *host, enum source source, uint64_t records) {
    for (struct tally *tally = host->totals; tally; tally = tally->next)
        tally->lost_records[source] += records;
    hosts_lost_records += records;
}

bool host_ids_are_ours(const struct host *host) {
    return host->pid_is_ours && !host->channel->ids_are_foreign && run.has_procfs;
}

bool host_is_in_procfs(struct host *host) {
    if (!host->pid_is_ours || !run.has_procfs || host->is_gone || host->execd_ns)
        return false;
    if (host->was_forked && !host->pid_is_proven)
        host->pid_is_proven = procfs_maps_file(host->pid, &host->channel->file) == ANSWER_YES;
    return !host->was_forked || host->pid_is_proven;
}

int64_t host_cpu_ns(const struct host *host) {
    clockid_t clock;
    int64_t cpu_ns = 0;
    if (host->is_exiting)
        cpu_ns = (int64_t)host->slot->exit_cpu_ns;
    if (!cpu_ns && host->pid_is_ours && (host->is_exiting || !host->execd_ns) &&
        clock_getcpuclockid(host->pid, &clock) == 0)
        cpu_ns = clock_ns(clock);
    return cpu_ns > 0 ? cpu_ns : -1;
}
