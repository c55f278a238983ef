/* A channel: the memory that one executed image, and all that it forks, share with the collector.
 * Types only: usable anywhere.
 *
 *     | header | slot 0 | slot 1 | ...
 *
 * The file is sparse, and a process maps only the header and its own slot. Slot 0 is the image's;
 * a parent claims a free one for each child. Neither side may trust what it reads here. */
#pragma once

#include "preload/channel/function_plan.h"
#include "preload/channel/mailbox.h"
#include "preload/channel/records.h"
#include "preload/channel/ring.h"

enum { PAGE_BYTES = 4096, MOST_SLOTS = 4096, MOST_THREAD_CELLS = 4096 };

/* The collector adds this to `heap_floor` to send every thread down the slow path once. */
#define HEAP_FLOOR_STEP (UINT64_C(1) << 40)

/* Joining a channel is a step too: a thread may have allocated before, with sampling off. */
#define HEAP_FLOOR_OUTSIDE HEAP_FLOOR_STEP
#define HEAP_FLOOR_AT_JOINING (HEAP_FLOOR_OUTSIDE + HEAP_FLOOR_STEP)

enum { REQUESTS_CHANGE = 4 };

/* What the collector wants recorded. All zero is nothing. */
struct controls {
    _Atomic uint64_t heap_floor;
    _Atomic uint64_t heap_rate;
    _Atomic uint64_t cpu_period_ns;
    _Atomic uint64_t fast_period_ns; /* For threads that mark frames or save scopes. */
    _Atomic uint64_t block_rate_ns;
    _Atomic uint32_t perf_offered;
    _Atomic uint32_t mutex_fraction;
    _Atomic uint32_t max_depth;
    _Atomic uint32_t counts_threads;
    _Atomic uint32_t functions_epoch; /* Moves with any slot's function_plan. */
    _Atomic uint32_t requests; /* Unless off, the setting plus REQUESTS_CHANGE for each change. */
    _Atomic uint32_t wants_stacks; /* Running threads are to say where they are. */
};

/* A claim is even and not 0 until the child sets CLAIM_TAKEN. The collector frees a slot when its
 * process ends, or when no child came because the fork failed. */
enum { CLAIM_FREE = 0, CLAIM_TAKEN = 1 };

struct channel_header {
    _Alignas(PAGE_BYTES) struct controls controls;

    /* Futex words. A host sets the doorbell to 1, and wakes the collector if it was 0. */
    _Alignas(CACHE_LINE) _Atomic uint32_t doorbell;
    _Atomic uint32_t collector_pid; /* Set once the collector has taken the channel. */
    _Atomic uint32_t progress;      /* Moves while files are being written. */

    /* Here, so that one child's wait in vain spares the next. */
    _Atomic uint32_t servings;   /* Moves whenever any slot's ticket is served. */
    _Atomic uint64_t stalled_at; /* One more than `servings` when a host's wait last ran out. */

    struct allocator_identity allocator;

    _Atomic uint32_t last_claim;
    _Atomic uint32_t forks_refused; /* Children that run unprofiled for want of a slot. */
    _Atomic uint32_t claims[MOST_SLOTS];
};

/* What did not fit in the ring, already weighted. */
enum loss {
    LOSS_CPU_SAMPLES,
    LOSS_CPU_NS,
    LOSS_HEAP_SAMPLES,
    LOSS_HEAP_OBJECTS,
    LOSS_HEAP_BYTES,
    LOSS_FREES,
    LOSS_MUTEX_RECORDS,
    LOSS_MUTEX_WAITS,
    LOSS_MUTEX_NS,
    LOSS_BLOCK_SAMPLES,
    LOSS_BLOCK_NS,
    LOSS_THREADS_CREATED,
    LOSS_SPANS,
    LOSS_COUNT,
};

/* What keeps a host from recording everything. The collector tells the user. */
enum handicap {
    HANDICAP_NO_LIBUNWIND = 1,
    HANDICAP_OWN_MALLOC = 2,
    HANDICAP_NO_TIMER = 4,
    HANDICAP_NO_SIGNALS = 8,
};

enum slot_phase {
    SLOT_EMPTY,
    SLOT_RUNNING, /* pid, ids_are_foreign and start_cpu_ns are set. */
    SLOT_EXITING, /* exit_cpu_ns is set. */
};

/* What one thread last did that may block, kept where the collector can see it for the price of a
 * load. The kernel tells it a blocked thread's stack and instruction pointers, but not its frame
 * pointer. */
struct thread_cell {
    _Alignas(CACHE_LINE) _Atomic uint32_t calls; /* Moves at each. */
    _Atomic uint32_t wait_kind;                  /* WAIT_NONE unless it is in a wait now. */
    _Atomic uint64_t sp, fp, return_address;     /* The caller's, once the call returns. */
    _Atomic uint64_t awaited, wait_began_ns;
    _Atomic uint64_t scope, frame; /* That it is in; 0 for none. */
};

struct slot {
    /* Written by the host. */
    _Alignas(PAGE_BYTES) _Atomic uint32_t phase;
    _Atomic uint32_t pid;
    _Atomic uint32_t ids_are_foreign; /* It is in a PID namespace that its parent is not in. */
    _Atomic uint32_t handicaps;
    _Atomic uint32_t live_threads;              /* Of those that are sampled. */
    _Atomic uint32_t renames;                   /* Moves when any thread is renamed. */
    _Atomic uint64_t start_cpu_ns, exit_cpu_ns; /* The process's clock; 0 if it cannot be read. */
    _Atomic uint64_t losses[LOSS_COUNT];

    /* Futex words. */
    _Alignas(CACHE_LINE) _Atomic uint32_t wants_room; /* Cleared by the collector as it wakes. */
    _Atomic uint32_t files_written;
    /* A thread that needs the collector to act on its records takes a ticket. The collector is
     * ready for all that were taken before the one that it has served. */
    _Atomic uint32_t tickets_taken, ticket_served;

    _Alignas(CACHE_LINE) struct mailbox mailbox;

    _Alignas(CACHE_LINE) struct function_plan functions;

    struct ring ring;
    struct thread_cell cells[MOST_THREAD_CELLS];
};

static inline size_t slot_offset(size_t index) {
    return sizeof(struct channel_header) + index * sizeof(struct slot);
}
