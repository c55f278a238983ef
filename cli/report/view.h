/* One kind of a request, ready to show: merged, named, filtered, less its base, and with a column
 * chosen and the facts for a heading gathered. */
#pragma once

#include "cli/report/input.h"
#include "cli/report/request.h"

struct view {
    /* With a base this holds the samples of both: the base's are negated, and have BASE_LABEL. */
    struct profile *profile;
    struct input input, base; /* For their files. `base` has none without --base. */

    char *kind; /* One of libprof's if that can be told; else what the profile was sampled by. */
    const char *sample_type, *unit;
    int column;
    bool nothing_in_use; /* The default column, inuse_space, was all zero: this is alloc_space. */
    bool is_difference, is_filtered, hides_runtime, has_sample_count, is_one_window;

    /* Totals are of absolute values, and of the samples that the filter kept. */
    int64_t total; /* What percentages are of: as in pprof, the base's if it has any. */
    int64_t own_total, base_total;
    int64_t unfiltered_total; /* What own_total would be without the filter. */
    int64_t sample_count;     /* Without the base's. */
    int64_t duration_ns;      /* For one window, the longest of its processes; otherwise the sum. */

    /* The command and notes of the file with the largest total speak for all. */
    const char *command; /* Or NULL. */
    struct words notes;  /* Warnings: about binaries, then scopes, then that file's. */
    size_t binary_note_count;
};

/* These complain and return false on failure. Call view_free in either case. The view borrows
 * the request's lists of profiles. */
bool view_load(struct view *view, const struct request *request);

/* The request's kind, from the windows that `anchor` shows. If they lack it, this succeeds with a
 * NULL profile. If only the base lacks it, the view is no difference. */
bool view_load_beside(struct view *view, const struct request *request, const struct view *anchor);

void view_free(struct view *view);

/* Loads a view, hands it to `show`, and returns the exit status. */
int view_show(const struct request *request, bool (*show)(const struct view *view, void *context),
              void *context);
