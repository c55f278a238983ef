#include "preload/symbols/range_index.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value) {
    if (start >= end)
        return;
    if (index->count == index->capacity) {
        index->capacity = 2 * index->capacity + 8;
        index->ranges = XRESIZEVEC(struct range, index->ranges, index->capacity);
    }
    index->ranges[index->count++] = (struct range){.start = start, .end = end, .value = value};
}

/* The reverse of the search order, since a search walks backwards. */
static int compare_ranges(const void *left_range, const void *right_range) {
    const struct range *left = left_range, *right = right_range;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->value < right->value) - (left->value > right->value);
}

static const struct range *first_reaching(const struct range *range, uint64_t address) {
    while (range && range->end <= address)
        range = range->enclosing;
    return range;
}

void range_index_sort(struct range_index *index) {
    if (index->count == 0)
        return;
    qsort(index->ranges, index->count, sizeof *index->ranges, compare_ranges);
    for (size_t i = 1; i < index->count; i++)
        index->ranges[i].enclosing = first_reaching(&index->ranges[i - 1], index->ranges[i].start);
}

void range_index_free(struct range_index *index) {
    free(index->ranges);
    *index = (struct range_index){0};
}

const struct range *range_index_find(const struct range_index *index, uint64_t address) {
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low == 0 ? NULL : first_reaching(&index->ranges[low - 1], address);
}

const struct range *range_find_next(const struct range *previous, uint64_t address) {
    return first_reaching(previous->enclosing, address);
}
