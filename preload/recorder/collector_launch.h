/* Starts the collector, from the copy inside libprof.so, where the host will never see it as a
 * child. Start-up only. */
#pragma once

#include <stdbool.h>

/* Why launching would fail slowly, or harm the host; NULL if nothing is in the way. */
const char *collector_obstacle(void);

/* The collector inherits `listener`, and gets the settings in `environment` and `tree_entry`.
 * False, with errno set, if it could not be started. */
bool collector_launch(int listener, char *const *environment, char *tree_entry);
