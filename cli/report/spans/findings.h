/* What prof spans has found, and its two forms. */
#pragma once

#include "cli/report/heading.h"
#include "cli/report/spans/blame.h"

struct slow_span {
    const struct span *span;
    struct blame blame;
};

struct findings {
    const struct view *spans;
    const struct view *samples; /* wall or cpu; NULL if the window has neither. */
    const struct span_table *table;
    const struct span_group **groups; /* By total time. */
    size_t groups_shown;
    struct slow_span *slowest;
    size_t slowest_count, candidate_count;
};

void findings_print_text(struct output *output, const struct findings *findings);
void findings_print_json(struct output *output, const struct findings *findings);
