/* Which descriptors are accepted connections. The hooks say so where they can; of any other
 * descriptor the kernel is asked, once. All is forgotten when `requests` changes, and by a fork.
 *
 * Lock-free, and may be called anywhere, signal handlers included. A connection's memory is never
 * given back, so threads that race on a descriptor can spoil its spans, but nothing else. */
#pragma once

#include "preload/recorder/http_stream.h"
#include "preload/recorder/sockets.h"

#include <stdatomic.h>

/* But for the first two, these belong to requests.c, and are zero in a new connection. */
struct connection {
    int fd;
    struct socket_label label;

    _Atomic uint64_t request; /* A scope; 0 for none. */
    atomic_bool is_answered;
    bool is_pipelined, is_tunnel;
    uint32_t inner_tid;
    uint64_t inner_scope; /* The program's own, that that thread was in when it turned away. */
    struct http_stream http;
};

/* NULL unless it is known to be one. Makes no system call. */
struct connection *connection_find(int fd);

/* Asks the kernel if need be. It may turn out to be a duplicate of `suspect`, unless that is NULL.
 */
struct connection *connection_discover(int fd, const struct connection *suspect);

/* Each of these ends the request of a connection whose last descriptor has gone. */
void connections_note_accepted(int fd, int listener_fd);
void connections_note_other(int fd);
void connections_note_duplicate(int fd, int original_fd);
void connections_forget(unsigned first_fd, unsigned last_fd);

void connections_forget_parent(void);
