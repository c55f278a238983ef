/* Carries out commands, from the FIFO and from the control socket. */
#pragma once

#include "preload/collector/base/caller.h"

/* `line` and `refusal` are as a line_reader delivers them. The caller is always answered. */
void commands_run(struct caller *caller, const char *line, const char *refusal);

/* Ends this caller's fetch now, with what it has; with NULL, those whose hosts have all ended. */
void commands_end_fetches(const struct caller *caller);

/* Opens and closes the windows whose time has come, and tells the hosts what to record. */
void commands_run_schedule(void);
