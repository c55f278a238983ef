/* Walks the stack of a host's thread that is off the CPU, from outside and without waking it. */
#pragma once

#include "preload/collector/host.h"

/* These return a stack with a use taken, or NULL if the host's memory cannot be read. */

/* From where the kernel says that it is. */
struct stack *remote_stack_at(struct host *host, const struct host_thread *thread,
                              const struct task_position *position);

/* From the caller of the hook that `call` was noted in; also NULL if that call has returned. */
struct stack *remote_stack_of_call(struct host *host, const struct host_thread *thread,
                                   const struct noted_call *call);

bool remote_read(struct host *host, const struct host_thread *thread, uint64_t address, void *bytes,
                 size_t size);
