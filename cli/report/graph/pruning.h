/* Cuts a profile's call graph down to what can be read on one page. */
#pragma once

#include "cli/report/calls.h"
#include "cli/report/function_totals.h"
#include "cli/report/view.h"

struct graph {
    struct frames frames;
    struct function_totals nodes; /* Those that are kept. */
    struct calls edges;           /* Between them; not direct where functions were left out. */
    size_t function_count;        /* Before pruning. */
};

/* `most_nodes` 0 prunes nothing. */
struct graph graph_create(const struct view *view, size_t most_nodes);
void graph_free(struct graph *graph);
