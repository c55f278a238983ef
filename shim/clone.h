/* Forks made with a bare system call. For the hook of `syscall`. */
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>

static inline bool clone_may_be_call(long number) {
    return number == SYS_fork || number == SYS_clone || number == SYS_clone3;
}

/* Whether the child gets a copy of the caller's memory, and goes on with the same stack and TLS. */
bool clone_call_is_fork(long number, long first, long second);

/* Makes such a call, as `syscall` would, and has the child profiled. */
long clone_make_call(long number, long first, long second, long third, long fourth, long fifth);
