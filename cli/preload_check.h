/* Whether LD_PRELOAD will work on a program. */
#pragma once

#include <stdbool.h>

struct preload_obstacle {
    const char *reason; /* NULL if it can be profiled, or if that cannot be told. */
    bool is_fatal;      /* Its loader would try the library, fail, and not run the program. */
};

/* `command` is looked up as execvp would. */
struct preload_obstacle preload_obstacle(const char *command);
