/* Runs a program that may be missing, fail or hang, and shows the user none of its output. */
#pragma once

#include <stdbool.h>

struct child {
    bool succeeded, is_missing;
    char output[4096]; /* The start of its stdout and stderr; or else how it ended. */
};

/* `prepare` runs in the new process, unless it is NULL. If it returns false, that process fails. */
void child_run(struct child *child, const char *const *command,
               bool (*prepare)(const void *context), const void *context);

/* The rest of the first line of its output that begins with `prefix`, from malloc; or NULL. */
char *child_line(const struct child *child, const char *prefix);
