/* Half-open ranges that may nest or overlap, and the search for those that hold an address.
 *
 * A zeroed index is empty. Add every range, sort once, then search. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value;                /* The caller's. */
    const struct range *enclosing; /* The nearest earlier range that holds `start`. */
};

struct range_index {
    struct range *ranges;
    size_t count, capacity;
};

/* Ignores a range that is empty or runs backwards. */
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value);
void range_index_sort(struct range_index *index);
void range_index_free(struct range_index *index);

/* A range that holds `address`, or NULL: the one that starts last, and of those the lowest value.
 */
const struct range *range_index_find(const struct range_index *index, uint64_t address);

/* The next range in that order that also holds `address`, or NULL. */
const struct range *range_find_next(const struct range *previous, uint64_t address);
