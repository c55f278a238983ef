/* Tells the code that a program's author cannot change, and so would not blame, from the rest. */
#pragma once

#include "cli/report/frames.h"

/* Returns, from malloc and by frame id, whether a frame is of the C or C++ runtime, of an
 * allocator or of the kernel, or is a stand-in such as [truncated]. */
bool *runtime_code_find(const struct profile *profile, const struct frames *frames);

/* Takes the runtime's frames off both ends of each stack that has others, so that their cost falls
 * to the program's function that called them. Stand-ins at the root stay. */
void runtime_code_hide(struct profile *profile);
