/* A call graph, with its legend, in Graphviz's language. */
#pragma once

#include <stdio.h>

#include "cli/report/graph/pruning.h"

void dot_print(FILE *out, const struct view *view, const struct graph *graph);
