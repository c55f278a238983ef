/* The collector's end of a channel. */
#pragma once

#include "preload/channel/layout.h"

#include <pthread.h>
#include <sys/stat.h>

struct channel {
    struct channel_header *header;
    size_t slot_count;
    struct stat file;
    /* As of the last channels_look. */
    bool was_rung;
    bool is_abandoned; /* Every process that had it mapped has exited or exec'd. */

    bool ids_are_foreign; /* Its processes are in another PID namespace. */
    struct channel *next;

    size_t users;
    int fd, segment_id; /* One of them is -1. */
    bool sees_mappings;
    pthread_t listener;
    atomic_bool has_listener, is_rung;
};

extern struct channel *channels;

/* Takes over `fd`; if that is -1, the channel is a segment that `sender` made. NULL if it is not a
 * channel, or there is no room for it. Comes with one use taken. */
struct channel *channel_open(int fd, int segment_id, pid_t sender);
void channel_release(struct channel *channel);

/* A mapped slot is a use. NULL if there is no such slot. */
struct slot *channel_map_slot(struct channel *channel, size_t index);

/* Empties the slot and frees it for the next fork, so its process must be gone. */
void channel_return_slot(struct channel *channel, size_t index, struct slot *slot);

/* `is_thorough`: also looks for abandoned channels. */
void channels_look(bool is_thorough);

/* Stores a futex word and wakes the hosts that wait on it. */
void channel_signal(_Atomic uint32_t *word, uint32_t value);
