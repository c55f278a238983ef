/* Questions about other processes that /proc may or may not answer. Any thread. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

enum answer { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN };

/* False if /proc is missing or belongs to another PID namespace, where ids mean other processes.
 * No question is answered then. */
bool procfs_is_ours(void);

enum answer procfs_maps_file(pid_t pid, const struct stat *file);
enum answer procfs_has_stderr(pid_t pid, const struct stat *file);
