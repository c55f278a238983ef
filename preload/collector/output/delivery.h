/* Takes encoded profiles to the output folder, keeps those that could not be written for the next
 * try, and deletes old interval windows. Runs on the writer's thread. */
#pragma once

#include "preload/collector/base/spool.h"
#include "preload/control/kinds.h"
#include "preload/control/reply.h"

/* Takes over `stem` (PROGRAM.PID.WINDOW) and `content`. `interval` counts interval windows from 1,
 * and is 0 for any other. */
void delivery_add(char *stem, enum kind kind, uint64_t interval, struct spool content);

/* Writes all that is waiting, says in `reply` what and where, and returns how many files.
 * `is_last_try`: use the folder under $TMPDIR rather than keep anything. */
size_t delivery_flush(struct reply *reply, bool is_last_try);

void delivery_delete_intervals_before(uint64_t interval);
