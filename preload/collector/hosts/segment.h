/* A channel in System V shared memory, which hosts use under a low `ulimit -f`. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Maps all of the segment, if `creator` made it, and fills in the size, device and inode that
 * /proc/PID/maps shows for it. NULL on failure. */
void *segment_attach(int id, pid_t creator, struct stat *file);

/* Whether the collector's mapping is the last. */
bool segment_is_abandoned(int id);
