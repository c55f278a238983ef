/* Finds profiles in an output folder by their names, PROGRAM.PID.WINDOW.KIND.pprof. It opens no
 * files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "preload/control/kinds.h"

/* Returns the KIND in a path's file name, from malloc, or NULL if the name has another form. */
char *folder_kind_in_name(const char *path);

/* Returns the path of the newest file of that kind, followed by those of the files whose names
 * allow that they are of the same window, and NULL. Free it with freeargv. If there is no such
 * file, says what there is or how to record one, and returns NULL. */
char **folder_newest_window_candidates(const char *folder, enum kind kind);

/* The same for another kind, beside a file that the above returned. There may be none. */
char **folder_candidates_beside(const char *path, const char *kind);

/* Returns, from malloc, the path that another kind of the same process and window has. NULL if the
 * name is not one of libprof's. */
char *folder_path_of_kind(const char *path, const char *kind);

/* The kinds that a folder holds, or the one that a file is named as. */
kind_set folder_kinds_at(const char *path);

/* Whether a file named as one kind serves for the other: allocs and heap hold the same. */
bool folder_kind_serves(const char *named, const char *wanted);
