/* Puts what is known of one thread in order, as stretches that do not overlap.
 *
 * Waits are exact, and keep their place. Blocked stretches have true lengths but rough places, and
 * come late; they give way to waits. CPU samples share what is left. Touches no globals but the
 * stacks. */
#pragma once

#include "preload/collector/trace/trace_event.h"

enum { MOST_PENDING = 4096 };

/* Starts zeroed, but for `laid_ns`. */
struct timeline {
    int64_t laid_ns; /* All before this is final. */
    bool has_laid;

    /* Whether all of the thread's blocked time is reported, so that the rest is running time.
     * If not, a sample stands for little more than its weight. */
    bool is_watched;

    struct trace_events pending;
    size_t settles_at_count;
    int64_t heard_ns; /* Of its latest sample or wait. No earlier one is still to come. */

    struct trace_event sample; /* The last one laid, with a use of its stack; or zeroed. */
    int64_t owed_ns;           /* The part of its weight that has found no room yet. */
    bool sample_is_last;       /* Nothing has been laid after it. */
};

/* A CPU sample is a TRACE_RUNNING event that ends when it was taken and is as long as its weight.
 * All blocked time before `charged_ns` has been added. What becomes final goes to `out`. */
void timeline_add(struct timeline *timeline, const struct trace_event *event, int64_t charged_ns,
                  struct trace_events *out);

/* Makes all final, up to `end_ns`, and frees what it holds. */
void timeline_finish(struct timeline *timeline, int64_t end_ns, struct trace_events *out);

struct timeline timeline_copy(const struct timeline *timeline);
void timeline_clear(struct timeline *timeline);
