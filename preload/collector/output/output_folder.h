/* The folder that files go to. Runs on the writer's thread, but for output_folder_choose, which
 * comes before all else. */
#pragma once

#include "preload/collector/base/spool.h"

#include <sys/types.h>

void output_folder_choose(const char *first_program, pid_t first_pid);

/* Makes the folder if need be, now or under $TMPDIR. Returns a descriptor; or -1, with errno. */
int output_folder_open(void);

/* A new file without a name: in the folder, or in $TMPDIR itself if `leaves_no_folder`. Returns a
 * descriptor; or -1, with errno. */
int output_folder_open_scratch(bool leaves_no_folder);

/* From now on, use the folder under $TMPDIR. False if that is in use already. */
bool output_folder_fall_back(int error);

const char *output_folder_path(void);

/* Writes STEM.SUFFIX, or STEM-COPY.SUFFIX for a `copy` above 1, whole or not at all, and never over
 * another file. Returns the name, from malloc, and the copy used; or NULL, with errno. */
char *output_folder_write(int folder, const char *stem, const char *suffix, unsigned *copy,
                          const struct spool *content);
