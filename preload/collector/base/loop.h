/* The collector's main thread waits here. Unless a header says otherwise, everything in this folder
 * runs on that thread. */
#pragma once

#include "preload/control/quantity.h"

#include <pthread.h>
#include <sys/epoll.h>

#define NEVER INT64_MAX

/* These two may be called on any thread. */
int64_t clock_ns(clockid_t clock); /* 0 if it cannot be read. */
void loop_wake(void);

static inline int64_t now_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static inline int64_t earlier(int64_t a_ns, int64_t b_ns) {
    return a_ns < b_ns ? a_ns : b_ns;
}

bool loop_start(void);

/* Also changes the events of a descriptor that is watched. `ready` may be called needlessly. */
void loop_watch(int fd, uint32_t events, void (*ready)(void *context), void *context);

/* Closes a descriptor, watched or not, and sets it to -1. */
void loop_close(int *fd);

void loop_wait_until(int64_t deadline_ns);
