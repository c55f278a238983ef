/* The collector's profiles, with their samples grouped as Go's are.
 * Each function returns a new profile, and leaves its arguments fit only to be destroyed. */
#pragma once

#include "proto/profile.h"

/* One sample for each stack. */
struct profile *regroup_by_stack(struct profile *profile);

/* What changed during `window`, dated at its end. `baseline` is a snapshot from its beginning, for
 * the columns that are levels rather than sums; NULL if the kind has none. */
struct profile *regroup_as_delta(struct profile *window, struct profile *baseline);
