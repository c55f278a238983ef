/* Hardware breakpoints in hosts' threads. A hit raises the thread's sampling signal before the
 * instruction runs, and so never inside a system call.
 * For the thread of perf_events.h, unless a function says otherwise. */
#pragma once

#include "preload/collector/sampling/perf_events.h"

/* Gives the thread the request's breakpoints, and no others. */
void breakpoints_serve(const struct perf_request *request);

/* About once a second. */
void breakpoints_sweep(void);

/* Not an error number: a thread has been hitting them with its signal blocked. */
enum { BREAKPOINTS_UNHEEDED = -1 };

/* Any thread. Returns the error with which a host's breakpoints have failed, once; 0 if there are
 * no more. The loop is woken for each. */
int breakpoints_take_failure(uint64_t *host_serial);
