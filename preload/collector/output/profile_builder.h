/* Snapshots to a symbolized profile. Runs on the writer's thread. */
#pragma once

#include "preload/collector/windows/snapshot.h"
#include "proto/profile.h"

struct profile *profile_for_kind(enum kind kind);

/* Several hosts' snapshots of one kind may go into one profile. */
void profile_add_snapshot(struct profile *profile, const struct snapshot *snapshot);
