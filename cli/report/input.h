/* Loads the PROFILE arguments of a report: pprof files and output folders, merged into one. */
#pragma once

#include "preload/control/kinds.h"
#include "proto/profile.h"

/* How the comments that libprof writes begin. */
#define COMMENT_COMMAND "command: "
#define COMMENT_NOTE "note: "
#define COMMENT_WINDOW "window: "

struct input_file {
    char *path;
    /* What merging would blur: the file's sample types, comments and duration, and one sample
     * with the totals of its absolute values. */
    struct profile *summary;
};

struct input {
    struct profile *profile;
    struct input_file *files; /* At least one, once loaded. */
    size_t file_count;
};

/* A folder stands for the files of `kind` in its newest window. No arguments stand for
 * libprof.out/latest. Complains and returns false on failure. Call input_free in either case. */
bool input_load(struct input *input, char *const *arguments, size_t count, enum kind kind);
void input_free(struct input *input);

/* Whether the files are of different processes over one stretch of time. */
bool input_is_one_window(const struct input *input);

/* Returns what follows `prefix` in the comment at `index`, or NULL if that starts otherwise. */
const char *comment_after(const struct profile *profile, size_t index, const char *prefix);

/* The same, for the first comment that starts so. */
const char *first_comment_after(const struct profile *profile, const char *prefix);
