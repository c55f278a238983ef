/* Selects samples by their stacks and labels.
 *
 * A sample must pass every option that was given. Where one is repeated, any of its values will
 * do; for --label that holds among the values of one key. */
#pragma once

#include "cli/options.h"
#include "cli/report/nesting.h"

struct frame_range {
    int64_t first, last; /* 0 and 0 for all. */
};

struct filter {
    struct words focus, ignore, scopes;
    struct words labels; /* KEY=VALUE; an empty VALUE stands for samples without the label. */
    int64_t span;        /* 0 for all. */
    struct frame_range frames;
};

/* For the table of options. */
const char *filter_take_label(void *labels, char *text);
const char *filter_take_span(void *span, char *text);
const char *filter_take_frames(void *range, char *text);

bool filter_is_set(const struct filter *filter);

/* Removes the other samples. `spans` is the window's spans profile, or NULL: a sample names only
 * its innermost and outermost scope, and that profile tells which lie between. */
void filter_apply(const struct filter *filter, struct profile *profile,
                  const struct profile *spans);

/* If no sample is of the scope `name`, the nearest name that one has. Otherwise, or if none is
 * near, NULL. */
const char *filter_nearest_scope(const struct profile *profile, const char *name);

/* The part of the test that --span and --frame make. */
bool filter_is_in_spans(const struct filter *filter, const struct nesting *nesting,
                        const struct span_keys *keys, const struct profile_sample *sample);

void filter_free(struct filter *filter);
