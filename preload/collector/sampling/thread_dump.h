/* Where every thread is now, and whose lock it waits for.
 *
 * A blocked thread is read from outside. A running one is asked, and answers at its next sample; no
 * signal is sent for it, since the thread might be entering a sleep just then. */
#pragma once

#include "preload/collector/hosts/host.h"

/* Sets each thread's `in_dump`, in the profiled hosts with this pid, or all if it is 0. Takes up to
 * some tens of milliseconds if any is running. */
void thread_dump_gather(pid_t only_pid);

/* A running thread's answer. */
void thread_dump_take_answer(struct host *host, struct sample_key key);
