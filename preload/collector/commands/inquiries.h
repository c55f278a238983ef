/* The `info` and `gc` commands, which wait for hosts without holding up the loop. */
#pragma once

#include "preload/collector/base/caller.h"
#include "preload/control/command.h"

/* The caller is answered when every host has, or after a little over a second. */
void inquiries_begin(const struct command *command, struct caller *caller);

void inquiries_tend(void);
