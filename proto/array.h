/* Growth for arrays from malloc that keep only a count. */
#pragma once

#include <libiberty/libiberty.h>
#include <stddef.h>

/* Returns `array`, perhaps moved, with room for one more element. The capacity is implied: it is
 * the next power of two, so the array must have grown through this function alone. */
static inline void *array_make_room(void *array, size_t count, size_t element_size) {
    if ((count & (count - 1)) != 0)
        return array;
    return xrealloc(array, (count ? 2 * count : 1) * element_size);
}

/* `array` and `count` are evaluated more than once. */
#define ARRAY_APPEND(array, count, element)                       \
    do {                                                          \
        (array) = array_make_room(array, count, sizeof *(array)); \
        (array)[count] = (element);                               \
        (count)++;                                                \
    } while (0)

/* -1, 0 or 1, for the comparisons that qsort takes. */
#define ARRAY_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
