/* Copies single entries from one profile to another, for those who rebuild a profile their way. */
#pragma once

#include "proto/profile.h"

/* A new profile with the same sample types, period and times, and nothing else. */
struct profile *profile_create_like(const struct profile *from);

/* These two take entries that name the strings and functions of `from`, except that a location's
 * mapping_id is already that of `into`. They return the id in `into`. */
uint32_t profile_copy_mapping(struct profile *into, const struct profile *from,
                              struct profile_mapping mapping);
uint32_t profile_copy_location(struct profile *into, const struct profile *from,
                               struct profile_location location);

/* Adds the values under a frame of that name and no other. */
void profile_add_stand_in(struct profile *profile, const char *name, uint64_t address,
                          int64_t *values);
