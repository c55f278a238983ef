/* What is known about the tree as a whole. Only `settings` changes after start-up, and other
 * threads may read the rest. */
#pragma once

#include "preload/channel/joining.h"
#include "preload/control/settings.h"

struct run {
    struct tree_address address;
    struct settings settings;
    char *first_directory; /* Where the first host started. */
    bool has_procfs;       /* As procfs_is_ours. */
    int64_t tick_ns;       /* The kernel's. */
};

extern struct run run;

/* Reads the environment, without complaining about it. False if a host did not start this. */
bool run_load(void);

/* These return memory from malloc. */
char *run_absolute_path(const char *path);
char *run_temporary_path(const char *name);
