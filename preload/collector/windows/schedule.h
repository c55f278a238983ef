/* Windows that open and close by the clock: the `start`, `duration` and `interval` settings, and
 * `start TIME`. */
#pragma once

#include "preload/collector/windows/windows.h"

/* At start-up. */
void schedule_begin(void);

/* Opens a user's window, after writing any of the same name. `kinds` and `duration_ns` may be 0. */
struct window *schedule_open(const char *name, kind_set kinds, int64_t duration_ns);

int64_t schedule_next_ns(void);

/* Does what is due. */
void schedule_run(void);
