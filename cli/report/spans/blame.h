/* Names the functions that set one span apart from a typical span of its group.
 *
 * Typical is the mean of the group's other spans. The extra time is followed down the call tree for
 * as long as it stays together, and no further than the program's own code. A helper that typical
 * spans use elsewhere, such as a sleep_ms, hands the blame back to its caller. */
#pragma once

#include "cli/report/spans/evidence.h"

enum { MOST_CAUSES = 3 };

/* The names are brief ones, and last as long as the evidence. */
struct cause {
    const char *function;
    const char *caller; /* The nearest in the program's own code, or NULL. */
    const char *inside; /* What it called, if most of the extra time passed there; or NULL. */
    int64_t extra_ns, typical_ns;
    bool is_waiting; /* Most of it off the CPU. */
};

struct blame {
    struct cause causes[MOST_CAUSES]; /* Largest first. */
    size_t cause_count;
    int64_t sampled_ns; /* All that the span's samples add up to. */
};

struct blame blame_span(const struct span_table *table, const struct evidence *evidence,
                        size_t span);
