/* The calling thread's cell in shared memory. May be used anywhere, signal handlers included. */
#pragma once

#include "preload/channel/layout.h"
#include "preload/recorder/host_code.h"
#include "preload/recorder/watched_functions.h"

extern INTERNAL THREAD_LOCAL struct thread_cell *thread_cell; /* NULL if it has none. */

#define CELL_GET(cell, field) atomic_load_explicit(&(cell)->field, memory_order_relaxed)
#define CELL_SET(cell, field, value) \
    atomic_store_explicit(&(cell)->field, value, memory_order_relaxed)

/* In a hook, before a call that may block. Inlined, so that it sees the hook's own frame. */
static inline __attribute__((always_inline)) void thread_cell_note_call(void) {
    watched_functions_poll();
    struct thread_cell *cell = thread_cell;
    const uint64_t *frame = __builtin_frame_address(0);
    if (UNLIKELY(!cell))
        return;
    CELL_SET(cell, calls, CELL_GET(cell, calls) + 1);
    /* A signal handler's call must leave the note of the wait that it has interrupted. */
    if (UNLIKELY(CELL_GET(cell, wait_kind)) && (uint64_t)(frame + 2) < CELL_GET(cell, sp))
        return;
    CELL_SET(cell, wait_kind, WAIT_NONE);
    CELL_SET(cell, fp, frame[0]);
    CELL_SET(cell, return_address, frame[1]);
    CELL_SET(cell, sp, (uint64_t)(frame + 2));
}

/* These also tell the collector that the thread has started or ended. */
void thread_cell_take(void);
void thread_cell_return(uint64_t cpu_ns);

/* Before the child's slot takes the place of the parent's. */
void thread_cell_forget_parent(void);
