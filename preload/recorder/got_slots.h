/* Begins a frame at each call of an imported function, by pointing its GOT slots at stubs.
 * Never waits, and takes no lock of the loader's. May be called anywhere, signal handlers
 * included, unless a function says otherwise. */
#pragma once

#include "preload/channel/function_plan.h"

#include <stdbool.h>

bool got_slots_are_behind(const struct function_plan *plan);

/* With signals blocked. They may still be behind afterwards. */
void got_slots_follow(const struct function_plan *plan);

/* From a stub. Returns the function that it stands for. */
uint64_t got_slots_pass(unsigned stub_number, const void *caller);
