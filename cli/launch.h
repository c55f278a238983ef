/* Runs a command with libprof.so preloaded. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Changes this process's environment. Complains and returns false if the library is missing. */
bool launch_set_preload(bool with_jemalloc);

struct launch_outcome {
    pid_t pid;       /* 0 if it could not be started, which has been complained about. */
    int exit_status; /* As a shell would give it. */
};

/* Passes signals on to the command, and waits for it. `started` is called once it runs, with those
 * signals blocked. */
struct launch_outcome launch(char **command, void (*started)(pid_t pid, void *context),
                             void *context);
