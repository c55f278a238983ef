/* Several kinds of one window, each as a view of the same request. */
#pragma once

#include "cli/report/view.h"

struct window {
    struct view *views; /* The one that chose the window, then the others in the table's order. */
    size_t count;
};

/* The request's kind chooses the window; without one, the first kind that is there does.
 * The other kinds that the window has are added. Files that libprof did not name have no
 * others. --sample applies to the views that have such a column.
 * Complains and returns false on failure. Call window_free in either case. */
bool window_load(struct window *window, const struct request *request);

void window_free(struct window *window);
