/* The functions that a REGEX on the command line picks for a closer look. */
#pragma once

#include "cli/report/function_totals.h"
#include "cli/report/view.h"

struct matches {
    struct frames frames;             /* By function. */
    struct function_totals functions; /* One of exactly that name, then the rest by cum. */
    size_t shown;
};

/* `most` limits those shown; 0 is all. If none matches, complains, with the nearest name, and
 * returns false. Call matches_free in either case. */
bool matches_find(struct matches *matches, const struct view *view, const char *regex, size_t most);
void matches_free(struct matches *matches);
