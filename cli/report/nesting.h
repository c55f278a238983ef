/* Which scopes lie around which, from the parent_span labels of a spans profile. */
#pragma once

#include "cli/report/sample_labels.h"

enum { DEEPEST_NESTING = 64 };

struct nesting {
    struct nested_scope *scopes;
    size_t count;
};

struct enclosing_scopes {
    int64_t spans[DEEPEST_NESTING + 1]; /* Innermost first, each once. */
    size_t count;
};

/* With NULL, only what a sample's own labels say is known. */
struct nesting nesting_create(const struct profile *spans);
void nesting_free(struct nesting *nesting);

/* The scopes that a sample, of any profile of the window, was taken in. */
struct enclosing_scopes nesting_around(const struct nesting *nesting, const struct span_keys *keys,
                                       const struct profile_sample *sample);
