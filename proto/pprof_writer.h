/* A profile to the bytes of a pprof file. Runs in the collector and in prof. */
#pragma once

#include "proto/profile.h"

/* Returns gzipped pprof in memory from malloc, which the caller frees. */
uint8_t *pprof_encode(const struct profile *profile, size_t *size);
