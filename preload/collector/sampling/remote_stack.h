/* Walks the stack of a host's thread that is off the CPU, from outside and without waking it. */
#pragma once

#include "preload/collector/hosts/host.h"

/* These return a stack with a use taken, or NULL if the host's memory cannot be read. */

/* From where the kernel says that it is. Sets whether that is inside the call that its cell notes.
 */
struct stack *remote_stack_at(struct host *host, const struct host_thread *thread,
                              const struct task_position *position, bool *is_in_noted_call);

/* From the caller of the hook that `call` was noted in; also NULL if `*has_returned`. */
struct stack *remote_stack_of_call(struct host *host, const struct host_thread *thread,
                                   const struct noted_call *call, bool *has_returned);

bool remote_read(struct host *host, const struct host_thread *thread, uint64_t address, void *bytes,
                 size_t size);
