/* Loads the PROFILE arguments of a report: pprof files, output folders and URLs, merged into one.
 */
#pragma once

#include "cli/options.h"
#include "cli/remote.h"
#include "preload/control/kinds.h"
#include "proto/conventions.h"
#include "proto/profile.h"

struct input_file {
    char *path;
    bool leads_folder; /* It is the newest in a folder, and so chose the window there. */
    /* What merging would blur: the file's sample types, comments and duration, and one sample
     * with the totals of its absolute values. */
    struct profile *summary;
};

struct input {
    struct words arguments;  /* Borrowed. */
    struct profile *profile; /* NULL while there are no files. */
    struct input_file *files;
    size_t file_count;
};

/* These complain and return false on failure. Call input_free in either case. */

/* A folder stands for the files of `kind` in its newest window, and a file named as another kind
 * for the one of `kind` beside it. With KIND_COUNT, files are taken as they are, and folders and
 * gRPC servers give cpu. Success means at least one file. */
bool input_load(struct input *input, const struct words *arguments, enum kind kind,
                const struct remote_options *remote);

/* Loads another kind of the windows that `anchor` holds. Finding no file is no failure. */
bool input_load_beside(struct input *input, const struct input *anchor, const char *kind);

void input_free(struct input *input);

/* Whether the files are of different processes over one stretch of time. */
bool input_is_one_window(const struct input *input);

/* Returns what follows `prefix` in the comment at `index`, or NULL if that starts otherwise. */
const char *comment_after(const struct profile *profile, size_t index, const char *prefix);

/* The same, for the first comment that starts so. */
const char *first_comment_after(const struct profile *profile, const char *prefix);
