/* Numbers pairs of integers 0, 1, 2... in the order in which they are first added, so that what
 * belongs to each can live in the caller's own array. A zeroed struct is an empty index. */
#pragma once

#include "proto/id_index.h"

struct pair {
    int64_t first, second;
};

struct pair_index {
    struct pair *pairs;
    size_t count;
    htab_t ids;
};

#define PAIR_NOT_FOUND SIZE_MAX

/* A new pair gets the number that `count` was. */
size_t pair_index_add(struct pair_index *index, int64_t first, int64_t second);
size_t pair_index_find(const struct pair_index *index, int64_t first, int64_t second);
void pair_index_free(struct pair_index *index);
