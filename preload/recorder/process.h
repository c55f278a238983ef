/* The life of a host: start-up, fork and exit. Called from the hooks of the same names.
 *
 * Start-up has two steps. The first runs before every other constructor, libc's own included, so
 * that they are profiled too; it may not allocate. The second runs once the libraries are ready. */
#pragma once

#include <stdbool.h>

/* `is_second_copy`: another libprof.so has the job. */
void process_start(char **arguments, char **environment, bool is_second_copy);

/* Returns the arguments for main. */
char **process_finish_start(int argument_count, char **arguments);

/* These are safe in a signal handler. */
void process_before_fork(void);
void process_in_forked_child(void);
void process_exit(void);
