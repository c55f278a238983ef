#include "preload/recorder/membership.h"

#include "preload/control/quantity.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/memory_file.h"
#include "preload/recorder/memory_segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define EXIT_PATIENCE_NS (2 * SECOND_NS)
#define EXIT_CHECK_NS (20 * MILLISECOND_NS)

/* Fewer than a file has, because a segment can only be mapped whole. */
enum { MOST_SEGMENT_SLOTS = 256 };

static struct controls no_controls = {.heap_floor = HEAP_FLOOR_OUTSIDE};
struct controls *controls = &no_controls;

static struct channel_header *header;
struct slot *own_slot;
static size_t slot_count;
static long own_pid;

static atomic_bool never_a_member;
atomic_bool *is_member = &never_a_member;

struct channel_header *membership_header(void) {
    return header;
}

bool membership_is_borrowed(void) {
    long pid = kernel_call(SYS_getpid, 0);
    return membership_slot() && pid > 0 && pid != own_pid;
}

void membership_ring_doorbell(void) {
    if (!atomic_exchange(&header->doorbell, 1))
        futex_wake(&header->doorbell);
}

void membership_report(enum handicap handicap) {
    if (membership_slot())
        atomic_fetch_or(&own_slot->handicaps, handicap);
}

void membership_stop_recording(void) {
    controls = &no_controls;
    *is_member = false;
}

static void introduce(bool ids_are_foreign, uint64_t start_cpu_ns) {
    own_pid = kernel_call(SYS_getpid, 0);
    own_slot->pid = own_pid > 0 ? own_pid : 0;
    own_slot->ids_are_foreign = ids_are_foreign || own_pid <= 0;
    own_slot->start_cpu_ns = start_cpu_ns;
    own_slot->phase = SLOT_RUNNING;
}

/* At least one. */
static size_t slots_within(uint64_t bytes, size_t most) {
    uint64_t count = bytes < slot_offset(1) ? 1 : (bytes - slot_offset(0)) / sizeof(struct slot);
    return count < most ? count : most;
}

static void *map_new_file(int *fd) {
    *fd = memory_file_create("libprof-channel", NULL, slot_offset(slot_count));
    if (*fd < 0)
        return NULL;
    /* The seals keep SIGBUS from the collector. The lock lasts as long as any mapping does. */
    void *memory = fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ||
                           flock(*fd, LOCK_EX | LOCK_NB)
                       ? MAP_FAILED
                       : mmap(NULL, slot_offset(1), PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (memory != MAP_FAILED)
        return memory;
    close(*fd);
    return NULL;
}

static void *map_new_channel(struct channel_handle *handle) {
    /* The collector maps every slot that is in use, and has this process's hard limits. */
    struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    uint64_t file_bytes = memory_file_size_limit();
    slot_count = slots_within(addresses.rlim_cur / 8, MOST_SEGMENT_SLOTS);
    if (file_bytes < slot_offset(slot_count)) {
        handle->fd = -1;
        void *memory =
            memory_segment_create(slot_offset(slot_count), slot_offset(1), &handle->segment_id);
        if (memory)
            return memory;
    }
    handle->segment_id = -1;
    slot_count = slots_within(file_bytes, slots_within(addresses.rlim_max / 4, MOST_SLOTS));
    return map_new_file(&handle->fd);
}

bool membership_create(struct channel_handle *handle) {
    atomic_bool *flag = map_memory(PAGE_BYTES);
    if (!flag)
        errno = ENOMEM;
    if (!flag || madvise(flag, PAGE_BYTES, MADV_WIPEONFORK) || !(header = map_new_channel(handle)))
        return false;
    is_member = flag;
    madvise(header, slot_offset(1), MADV_DONTDUMP);
    own_slot = (struct slot *)((char *)header + slot_offset(0));
    header->claims[0] = CLAIM_TAKEN;
    introduce(false, cpu_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    return true;
}

void membership_begin(bool records) {
    if (records)
        controls = &header->controls;
    *is_member = true;
}

void membership_abandon(void) {
    membership_stop_recording();
    if (header)
        unmap_memory(header, slot_offset(1));
    header = NULL;
}

struct slot_claim membership_claim_slot(void) {
    uint32_t claim = atomic_fetch_add(&header->last_claim, 2) | UINT32_C(1) << 31;
    for (uint32_t index = 1; index < slot_count; index++) {
        uint32_t expected = CLAIM_FREE;
        if (atomic_load_explicit(&header->claims[index], memory_order_relaxed) == CLAIM_FREE &&
            atomic_compare_exchange_strong(&header->claims[index], &expected, claim))
            return (struct slot_claim){index, claim};
    }
    header->forks_refused++;
    return (struct slot_claim){0};
}

void membership_return_claim(struct slot_claim claim) {
    header->forks_refused++;
    header->claims[claim.index] = CLAIM_FREE;
}

/* With an old size of 0, mremap maps more of the same file: no descriptor is needed. */
static bool map_slot(size_t index) {
    size_t offset = slot_offset(index), size = sizeof(struct slot);
    long wide = kernel_call(SYS_mremap, (long)header, 0, offset + size, MREMAP_MAYMOVE);
    if (wide < 0) /* Under `ulimit -v`. This call needs no room, but is deprecated. */
        return !kernel_call(SYS_remap_file_pages, (long)own_slot, size, 0, offset / PAGE_BYTES,
                            MAP_NONBLOCK);
    bool moved = kernel_call(SYS_mremap, wide + offset, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                             (long)own_slot) > 0;
    unmap_memory((void *)wide, moved ? offset : offset + size);
    return moved;
}

bool membership_move_to(struct slot_claim claim) {
    /* A parent outside this process's PID namespace shows as 0. */
    bool ids_are_foreign = own_slot->ids_are_foreign || kernel_call(SYS_getppid, 0) == 0;
    if (!map_slot(claim.index) ||
        !atomic_compare_exchange_strong(&header->claims[claim.index], &claim.claim,
                                        claim.claim | CLAIM_TAKEN)) {
        header->forks_refused++;
        return false;
    }
    introduce(ids_are_foreign, 0);
    *is_member = true;
    membership_ring_doorbell();
    return true;
}

static bool wait_for_files(void) {
    uint32_t progress = header->progress;
    uint64_t deadline_ns = monotonic_ns() + EXIT_PATIENCE_NS;
    while (!own_slot->files_written) {
        uint64_t now_ns = monotonic_ns();
        if (progress != header->progress) {
            progress = header->progress;
            deadline_ns = now_ns + EXIT_PATIENCE_NS;
        }
        uint32_t collector_pid = header->collector_pid;
        if (now_ns > deadline_ns ||
            (collector_pid && kernel_call(SYS_kill, collector_pid, 0) == -ESRCH))
            return own_slot->files_written;
        futex_wait(&own_slot->files_written, 0, EXIT_CHECK_NS);
    }
    return true;
}

bool membership_exit(bool waits) {
    if (!header || !own_pid || kernel_call(SYS_getpid, 0) != own_pid)
        return true;
    /* A second thread that exits must not cut the first one's wait short. */
    if (atomic_exchange(is_member, false)) {
        own_slot->exit_cpu_ns = cpu_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        own_slot->phase = SLOT_EXITING;
        if (waits) /* Otherwise the end of the process is notice enough. */
            membership_ring_doorbell();
    }
    return !waits || own_slot->phase != SLOT_EXITING || wait_for_files();
}
