/* Perf events that signal hosts' threads faster than the kernel's tick, and breakpoints.
 *
 * The first one that a machine opens takes tens of milliseconds, so a thread of its own does the
 * work, and these calls return at once. */
#pragma once

#include "preload/channel/records.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

struct perf_request {
    uint64_t host_serial;
    pid_t pid, tid;
    int signal;
    bool has_timer; /* If not, the thread keeps its event even while none are offered. */
    bool is_fast, is_for_breakpoints;
    bool pid_is_hearsay; /* It must be seen to map the channel before it is sent signals. */
    struct stat channel_file;
    uint64_t breakpoints[MOST_BREAKPOINTS]; /* All that it is to have; then 0. */
};

/* False if too many are waiting. */
bool perf_events_request(const struct perf_request *request);

/* A period of 0 is no sampling. Where `fast_period_ns` is not 0, fast threads are offered that. */
void perf_events_configure(int64_t period_ns, bool is_offered, int64_t fast_period_ns);

/* Whether all requests have been served. If not, the loop is woken once they have. */
bool perf_events_are_settled(void);

/* The error with which this machine refuses them; 0 if it does not, or has not been asked. */
int perf_events_refusal(void);

/* The rest is for the thread that serves requests. */

struct perf_event_attr;

/* For user time only, and until the thread execs. Completes `attributes`. -1, and errno, if not. */
int perf_event_open(struct perf_event_attr *attributes, pid_t tid);
bool perf_event_send_signals(int fd, const struct perf_request *request);

bool perf_request_thread_exists(const struct perf_request *request);
bool perf_request_is_genuine(const struct perf_request *request);
