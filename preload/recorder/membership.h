/* This process's place in a channel.
 * May be used anywhere, signal handlers included, unless a function says otherwise. */
#pragma once

#include "preload/channel/layout.h"
#include "preload/recorder/host_code.h"

/* Never NULL, even while nothing is to be recorded. */
extern INTERNAL struct controls *controls;

/* For membership_slot. The flag is on a page that every kind of fork clears, so that no child
 * writes to its parent's ring. A child maps its own slot at the same address. */
extern INTERNAL atomic_bool *is_member;
extern INTERNAL struct slot *own_slot;

/* NULL in a process that is not a host, such as the child of a raw clone. */
static inline struct slot *membership_slot(void) {
    return atomic_load_explicit(is_member, memory_order_relaxed) ? own_slot : NULL;
}

/* Valid where membership_slot is not NULL. */
struct channel_header *membership_header(void);

/* Whether this is the child of a vfork, running in a host's memory. */
bool membership_is_borrowed(void);

void membership_ring_doorbell(void);
void membership_report(enum handicap handicap);
void membership_stop_recording(void);

/* What the collector maps a channel by. The one that is not used is -1. */
struct channel_handle {
    int fd, segment_id;
};

/* Start-up only. Makes and maps a channel. False, with errno set, on failure. */
bool membership_create(struct channel_handle *handle);

/* Start-up only: the collector has been sent the channel. */
void membership_begin(bool records);

/* Unmaps the channel, which the collector takes as leaving. No other thread may be using it. */
void membership_abandon(void);

struct slot_claim {
    uint32_t index, claim; /* A claim of 0 is none. */
};

/* In a parent before fork; then one of the other two. */
struct slot_claim membership_claim_slot(void);
void membership_return_claim(struct slot_claim claim);
bool membership_move_to(struct slot_claim claim);

/* Tells the collector that the process is exiting. Does nothing in the child of a vfork. With
 * `waits`, returns false if the collector died or stalled before the files were written. */
bool membership_exit(bool waits);
