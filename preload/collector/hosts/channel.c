#include "preload/collector/hosts/channel.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/hosts/segment.h"
#include "proto/format.h"
#include "proto/list.h"

#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LISTENER_STACK_BYTES = 65536 };

struct channel *channels;

void channel_signal(_Atomic uint32_t *word, uint32_t value) {
    *word = value;
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

/* A host has no descriptor to wake the loop with, only a futex, and that takes a thread to wait on.
 * The time-out is for a host that resets the word as the channel closes. */
static void *listen_to_doorbell(void *argument) {
    struct channel *channel = argument;
    _Atomic uint32_t *doorbell = &channel->header->doorbell;
    for (;;) {
        if (*doorbell) {
            channel->is_rung = true;
            *doorbell = 0;
            channel->is_rung = true; /* Again, for whoever rang between the two and did not wake. */
            loop_wake();
        }
        if (!channel->has_listener)
            return NULL;
        syscall(SYS_futex, doorbell, FUTEX_WAIT, 0, &(struct timespec){.tv_sec = 2});
    }
}

/* Without the thread the channel is still read at every tick. */
static void start_listener(struct channel *channel) {
    channel->has_listener = true;
    if (budget_start_thread(listen_to_doorbell, channel, LISTENER_STACK_BYTES, &channel->listener))
        channel->has_listener = false;
}

static void *map_part(int fd, size_t offset, size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

static void map_file(struct channel *channel) {
    int seals = fcntl(channel->fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(channel->fd, &channel->file))
        return;
    /* The host's lock belongs to the open file that it sent, so that one must be closed. */
    char *path = formatted("/proc/self/fd/%d", channel->fd);
    int reopened = open(path, O_RDWR | O_CLOEXEC);
    free(path);
    if ((channel->sees_mappings = reopened >= 0)) {
        close(channel->fd);
        channel->fd = fcntl(reopened, F_DUPFD_CLOEXEC, 0); /* Back to the lower number. */
        close(reopened);
    }
    channel->fd = budget_keep_descriptor(channel->fd, DESCRIPTOR_NEEDED);
    channel->header = map_part(channel->fd, 0, sizeof *channel->header);
}

static bool is_segment(const struct channel *channel) {
    return channel->segment_id >= 0;
}

static void unmap(const struct channel *channel) {
    if (channel->header)
        munmap(channel->header,
               is_segment(channel) ? (size_t)channel->file.st_size : sizeof *channel->header);
    if (channel->fd >= 0)
        close(channel->fd);
}

/* Half of the memory is kept for counting and for symbols. */
static bool has_room(void) {
    size_t bytes = 0;
    for (const struct channel *channel = channels; channel; channel = channel->next)
        bytes += slot_offset(is_segment(channel) ? channel->slot_count : channel->users);
    return bytes < budget_memory_bytes() / 2;
}

struct channel *channel_open(int fd, int segment_id, pid_t sender) {
    struct channel channel = {
        .users = 1, .fd = fd, .segment_id = fd < 0 ? segment_id : -1, .next = channels};
    if (is_segment(&channel))
        channel.header = segment_attach(segment_id, sender, &channel.file);
    else
        map_file(&channel);
    if (!channel.header || (size_t)channel.file.st_size < slot_offset(1) || !has_room()) {
        unmap(&channel);
        return NULL;
    }
    size_t slot_count = (channel.file.st_size - slot_offset(0)) / sizeof(struct slot);
    channel.slot_count = slot_count < MOST_SLOTS ? slot_count : MOST_SLOTS;
    channels = XDUP(struct channel, &channel);
    start_listener(channels);
    return channels;
}

void channel_release(struct channel *channel) {
    if (--channel->users)
        return;
    LIST_UNLINK(channels, channel);
    if (atomic_exchange(&channel->has_listener, false)) {
        channel_signal(&channel->header->doorbell, 1);
        pthread_join(channel->listener, NULL);
    }
    unmap(channel);
    free(channel);
}

struct slot *channel_map_slot(struct channel *channel, size_t index) {
    if (index >= channel->slot_count)
        return NULL;
    struct slot *slot = is_segment(channel)
                            ? (void *)((char *)channel->header + slot_offset(index))
                            : map_part(channel->fd, slot_offset(index), sizeof *slot);
    channel->users += slot != NULL;
    return slot;
}

void channel_return_slot(struct channel *channel, size_t index, struct slot *slot) {
    if (channel->users > 1 && madvise(slot, sizeof *slot, MADV_REMOVE) == 0)
        channel->header->claims[index] = CLAIM_FREE;
    if (!is_segment(channel))
        munmap(slot, sizeof *slot);
    channel_release(channel);
}

void channels_look(bool is_thorough) {
    for (struct channel *channel = channels; channel; channel = channel->next) {
        bool is_ringing = channel->header->doorbell;
        channel->was_rung = atomic_exchange(&channel->is_rung, false) || is_ringing;
        if (is_thorough && is_segment(channel))
            channel->is_abandoned = segment_is_abandoned(channel->segment_id);
        else if (is_thorough && channel->sees_mappings)
            channel->is_abandoned = flock(channel->fd, LOCK_EX | LOCK_NB) == 0;
    }
}
