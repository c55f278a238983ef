/* Adds one profile to another, by the rules of pprof's command line. */
#pragma once

#include "proto/profile.h"

/* Adds the samples and comments of `from` to `into`, a different profile.
 *
 * The period types must agree. `into` keeps only the sample types that both have, each in the finer
 * of the two units, and gets the larger period, the earlier time and the sum of the durations.
 *
 * Mappings are the same if their build id (or else file name), file offset and size in pages are.
 * Addresses move with their mapping, so it does not matter where a process loaded its code.
 *
 * If the profiles are of different kinds, returns false, leaves `into` as it was, and sets *error
 * to a text from malloc, which the caller frees. */
bool profile_merge(struct profile *into, const struct profile *from, char **error);
