/* Calls the host's allocator for the collector's `info` and `gc`. */
#pragma once

#include "preload/recorder/allocator_calls.h"
#include "preload/unwind/memory.h"

struct host_allocator {
    enum allocator_kind kind;
    const void *malloc;
    mallctl_function *mallctl;    /* jemalloc's; otherwise NULL. */
    struct address_range library; /* Empty if that is libc or the executable. */
};

/* Start-up only. */
void errands_start(const struct host_allocator *allocator);

/* In the child of a fork that ran no fork handlers. */
void errands_note_bare_fork(void);

/* Does what the collector has asked for, if anything. Only for hooks of calls that a signal handler
 * may not make, and before the real call. It declines all the same where the stack shows a handler
 * or the allocator. Keeps errno, and is no cancellation point. */
void errands_run(void);
