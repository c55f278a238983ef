/* Flat and cumulative values by frame, as pprof counts them.
 *
 * Flat goes to the innermost frame of a stack, even an inlined one. Cum goes to every frame on the
 * stack, once, however often it recurs. */
#pragma once

#include "cli/report/frames.h"

struct function_total {
    uint32_t frame_id;
    int64_t flat, cum;
};

/* Sums over any stacks whose ids are below a bound. */
struct frame_sums {
    struct function_total *by_id;
    uint32_t *seen; /* The ids that were added to. */
    size_t seen_count;
    size_t *last_stack, stack_count; /* Private. */
};

struct frame_sums frame_sums_create(size_t id_bound);
void frame_sums_add(struct frame_sums *sums, struct frame_list stack, int64_t value);
void frame_sums_free(struct frame_sums *sums);

struct function_totals {
    struct function_total *rows; /* From malloc. Without those whose flat and cum are both 0. */
    size_t count;
};

enum function_order { ORDER_BY_FLAT, ORDER_BY_CUM };

/* Empties the sums into rows, largest first by absolute value. */
struct function_totals function_totals_take(struct frame_sums *sums, const struct frames *frames,
                                            enum function_order order);

/* The same for all samples of the profile that the frames are of. */
struct function_totals function_totals_compute(const struct profile *profile, int column,
                                               struct frames *frames, enum function_order order);

/* For qsort: the larger absolute value comes first. */
int larger_first(int64_t a, int64_t b);
