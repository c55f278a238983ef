/* Fills in the names and lines that a profile lacks, from the binaries that are at hand now. */
#pragma once

#include "cli/options.h"
#include "proto/profile.h"

/* Missing lines are looked up only `with_lines` or when there are search paths, because reading
 * DWARF is slow. What a location has is replaced only by more. Adds texts from malloc to `notes`,
 * about files that are missing or do not fit. */
void symbolize(struct profile *profile, const struct words *search_paths, bool with_lines,
               struct words *notes);
