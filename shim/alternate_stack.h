/* Keeps samples from overflowing a small alternate signal stack. Safe in a signal handler. */
#pragma once

#include <signal.h>

/* sigaction, for a signal that is not libprof's. */
int alternate_stack_set_action(int number, const struct sigaction *action,
                               struct sigaction *previous);
