/* What /proc says of one thread of another process. None of it wakes the thread. */
#pragma once

#include "preload/channel/records.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct task {
    pid_t pid, tid;
};

enum { TASK_PATH_SIZE = 64 };

/* Of one of its files in /proc. */
const char *task_path(struct task task, const char *name, char path[TASK_PATH_SIZE]);

struct task_clocks {
    int64_t run_ns, queued_ns; /* On a CPU, and waiting for one. */
    uint64_t turns;            /* On a CPU. 0 if the kernel does not keep these clocks. */
};

struct task_clocks task_read_clocks(struct task task);

/* Its start counts as one. 0 if it is not known. Costs a few times as much as the clocks. */
uint64_t task_read_wakings(struct task task);

enum task_state { TASK_GONE, TASK_RUNNING, TASK_BLOCKED, TASK_STOPPED };

enum task_state task_read_state(struct task task);

struct task_position {
    enum task_state state; /* TASK_STOPPED may read as TASK_BLOCKED. */
    bool is_visible;       /* It is off the CPU, and the kernel has allowed the rest to be read. */
    long call;             /* -1 if it is not in a system call. */
    uint64_t arguments[3], sp, pc;
};

struct task_position task_read_position(struct task task);

/* False if it is gone. */
bool task_read_name(struct task task, char name[THREAD_NAME_SIZE]);

/* A descriptor whose offsets are the process's addresses, or -1. */
int task_open_memory(struct task task);

/* 0 if the process is gone. A main thread that has ended counts until the process has. */
size_t task_count(pid_t pid);
void task_list(pid_t pid, void (*found)(void *context, pid_t tid), void *context);
