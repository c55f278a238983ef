/* Makes a scope of each request that is read from an accepted connection, and keeps each thread in
 * the request of the connection that it last read or wrote. For the hooks, while requests_are_on.
 * Lock-free, and leaves errno alone. May be called anywhere, signal handlers included. */
#pragma once

#include "preload/recorder/membership.h"

#include <sys/types.h>
#include <sys/uio.h>

static inline bool requests_are_on(void) {
    return atomic_load_explicit(&controls->requests, memory_order_relaxed);
}

/* The rest may be called only if this is true. It is false in the child of a vfork, which has
 * descriptors of its own but its parent's memory. */
bool requests_may_watch(void);

/* Whether or not requests are on. */
void requests_before_vfork(void);
void requests_forget_parent(void);

/* What a call has moved: `size` is its result. `pieces` is NULL if the bytes cannot be seen, and is
 * read only as far as `size` reaches. */
struct transfer {
    ssize_t size;
    const struct iovec *pieces;
    size_t piece_count;
};

void requests_before_read(int fd);
void requests_after_read(int fd, struct transfer transfer);

struct pending_write {
    struct connection *connection; /* NULL if this is no part of a reply. */
    uint64_t request;
    bool is_first;
};

struct pending_write requests_before_write(int fd);
void requests_after_write(struct pending_write write, struct transfer transfer);

/* A wait for many descriptors is no request's. One for a single descriptor is the request's own,
 * until that is answered. Afterwards a thread goes on with a request that is not, or in
 * which the program has a scope of its own open. */
void requests_before_wait(bool is_for_many);
void requests_after_wait(void);

/* The thread turns to something that is no request's. */
void requests_leave(void);
