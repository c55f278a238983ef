/* Chooses the column of an input that a report shows, and gathers the facts for its heading. */
#pragma once

#include "cli/report/input.h"

/* Borrows from its input, which must outlive it. */
struct view {
    const struct input *input;
    char *kind; /* One of libprof's if that can be told; else what the profile was sampled by. */
    int column;
    const char *sample_type, *unit;
    bool nothing_in_use; /* The default column, inuse_space, was all zero: this is alloc_space. */

    int64_t total; /* Of absolute values, as in pprof, so that a difference has percentages too. */
    bool has_sample_count;
    int64_t sample_count;
    bool is_one_window;
    int64_t duration_ns; /* For one window, the longest of its processes; otherwise the sum. */

    /* The summary of the file with the largest total. Its command and notes speak for all. */
    const struct profile *main_file;
    const char *command; /* Or NULL. */
};

/* `sample_type` names the column. If it is NULL, `kind` gives the default, and if that is NULL too,
 * the profile does. Complains and returns false on failure. Call view_free in either case. */
bool view_choose(struct view *view, const struct input *input, const struct kind_info *kind,
                 const char *sample_type);
void view_free(struct view *view);
