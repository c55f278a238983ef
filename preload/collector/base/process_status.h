/* What /proc/PID/status says of a whole process. */
#pragma once

#include "preload/collector/base/task.h"

struct process_status {
    struct task task; /* A thread that lives: a main thread that has ended shows little. */
    pid_t own_pid;    /* As the process sees it. */
    pid_t parent_pid;
    uid_t uid, effective_uid;
    gid_t gid, effective_gid;
    gid_t *groups;
    size_t group_count;
    int64_t threads, cpus; /* The CPUs that it may run on. */
    int64_t resident_bytes, peak_resident_bytes, virtual_bytes, swapped_bytes;
};

/* False, with nothing to clear, if the process is gone. */
bool process_status_read(pid_t pid, struct process_status *status);
void process_status_clear(struct process_status *status);

/* As statm_anonymous_bytes. */
int64_t process_anonymous_bytes(pid_t pid);
