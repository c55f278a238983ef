/* Sorts the samples of a wall or cpu profile to the spans, and the groups, that they were taken in.
 */
#pragma once

#include "cli/report/spans/call_tree.h"
#include "cli/report/spans/span_table.h"
#include "cli/report/view.h"

struct span_sample {
    size_t node; /* Where its path ends, in the tree of the span's group. */
    double value_ns;
    bool is_blocked;
};

struct span_samples {
    struct span_sample *items;
    size_t count;
};

struct evidence {
    struct call_tree tree;
    struct span_samples *by_span; /* In the order of the table's spans. */
    size_t span_count;
};

struct evidence evidence_gather(const struct span_table *table, const struct view *samples);
void evidence_free(struct evidence *evidence);
