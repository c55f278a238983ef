/* Flat and cumulative values by function, as pprof counts them.
 *
 * Flat goes to the innermost frame of a stack, even an inlined one. Cum goes to every function on
 * the stack, once, however often it recurs. Functions of the same name count as one. A location
 * without a function is named MAPPING+0xOFFSET, the offset being into the mapping's file. */
#pragma once

#include "proto/profile.h"

struct function_total {
    const char *name;
    int64_t flat, cum;
};

struct function_totals {
    struct function_total *rows; /* Without those whose flat and cum are both 0. */
    size_t count;
    struct profile *names; /* Private: only its string table is used. */
};

enum function_order { ORDER_BY_FLAT, ORDER_BY_CUM };

/* Rows come largest first, by absolute value. */
struct function_totals function_totals_compute(const struct profile *profile, int column,
                                               enum function_order order);
void function_totals_free(struct function_totals *totals);
