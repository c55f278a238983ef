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
