/* The bytes of a pprof file to a profile, whoever wrote them.
 *
 * The input is untrusted. It may be gzipped or not, with lists packed or not, fields in any order
 * and any ids. Ids are renumbered, and equal entries become one. What the profile model lacks is
 * dropped: Line.column, Location.is_folded and doc_url.
 *
 * On failure these return NULL and set *error to a text from malloc, which the caller frees. It is
 * worded to follow "PATH: ". */
#pragma once

#include "proto/profile.h"

enum {
    PPROF_MAX_BYTES = 1 << 30,       /* Of a file, both before and after it is inflated. */
    PPROF_MAX_ENTRY_BYTES = 4 << 20, /* Of one sample, location and so on, or of the header. */
    PPROF_MAX_SAMPLE_TYPES = 1024,
    PPROF_MAX_LABELS = 1024, /* On one sample. */
};

struct profile *pprof_decode(const uint8_t *bytes, size_t size, char **error);

/* The path may name a pipe. */
struct profile *pprof_read_file(const char *path, char **error);
