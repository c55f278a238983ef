#include "preload/collector/channel.h"

#include "preload/collector/loop.h"
#include "proto/format.h"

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
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, LISTENER_STACK_BYTES);
    channel->has_listener = true;
    if (pthread_create(&channel->listener, &attributes, listen_to_doorbell, channel))
        channel->has_listener = false;
    pthread_attr_destroy(&attributes);
}

static void *map_part(int fd, size_t offset, size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

struct channel *channel_open(int fd) {
    struct channel channel = {.users = 1, .fd = fd, .next = channels};
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &channel.file) == 0 &&
        (size_t)channel.file.st_size >= slot_offset(1)) {
        /* The host's lock belongs to the open file that it sent, so that one must be closed. */
        char *path = formatted("/proc/self/fd/%d", fd);
        int reopened = open(path, O_RDWR | O_CLOEXEC);
        free(path);
        if ((channel.sees_mappings = reopened >= 0)) {
            close(fd);
            channel.fd = reopened;
        }
        channel.header = map_part(channel.fd, 0, sizeof *channel.header);
    }
    if (!channel.header) {
        close(channel.fd);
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
    struct channel **link = &channels;
    while (*link != channel)
        link = &(*link)->next;
    *link = channel->next;
    if (atomic_exchange(&channel->has_listener, false)) {
        channel_signal(&channel->header->doorbell, 1);
        pthread_join(channel->listener, NULL);
    }
    munmap(channel->header, sizeof *channel->header);
    close(channel->fd);
    free(channel);
}

struct slot *channel_map_slot(struct channel *channel, size_t index) {
    struct slot *slot = index < channel->slot_count
                            ? map_part(channel->fd, slot_offset(index), sizeof *slot)
                            : NULL;
    channel->users += slot != NULL;
    return slot;
}

void channel_return_slot(struct channel *channel, size_t index, struct slot *slot) {
    munmap(slot, sizeof *slot);
    if (channel->users > 1 && fallocate(channel->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                        (off_t)slot_offset(index), sizeof *slot) == 0)
        channel->header->claims[index] = CLAIM_FREE;
    channel_release(channel);
}

void channels_look(bool is_thorough) {
    for (struct channel *channel = channels; channel; channel = channel->next) {
        bool is_ringing = channel->header->doorbell;
        channel->was_rung = atomic_exchange(&channel->is_rung, false) || is_ringing;
        if (is_thorough && channel->sees_mappings)
            channel->is_abandoned = flock(channel->fd, LOCK_EX | LOCK_NB) == 0;
    }
}
