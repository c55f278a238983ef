/* The collector's side of a host's mailbox: one errand, from asking to its outcome. */
#pragma once

#include "preload/collector/hosts/host.h"

enum errand_request_state {
    REQUEST_PENDING,
    REQUEST_DONE,
    REQUEST_FORBIDDEN,
    REQUEST_UNSAFE,
    REQUEST_FAILED,
    REQUEST_UNSUPPORTED,
    REQUEST_ENDED, /* The host did, first. */
    REQUEST_STATE_COUNT,
};

/* Outlives its host, so it keeps what is to be said about it. */
struct errand_request {
    enum errand_kind kind;
    enum errand_request_state state;
    uint64_t host_serial, ticket;
    pid_t pid;
    char *program;
    char *allocator; /* NULL until it is known. */
    int64_t figures[FIGURE_COUNT];
};

struct errand_request errand_request_send(struct host *host, enum errand_kind kind);
void errand_request_clear(struct errand_request *request);

/* NULL once it has ended. */
struct host *errand_request_host(const struct errand_request *request);

/* Takes the host's answer, if it has come. */
void errand_request_check(struct errand_request *request);

/* Sends the next allocation of every thread of these requests' hosts to a safe point. */
void errand_requests_nudge(const struct errand_request *requests, size_t count);
