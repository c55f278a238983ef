#include "proto/pair_index.h"

#include <stdlib.h>
#include <xxhash.h>

#include "proto/array.h"

static bool pair_equals(const void *owner, uint32_t id, const void *wanted) {
    const struct pair *a = &((const struct pair_index *)owner)->pairs[id - 1], *b = wanted;
    return a->first == b->first && a->second == b->second;
}

static struct id_query query_for(const struct pair_index *index, const struct pair *pair) {
    return (struct id_query){XXH3_64bits(pair, sizeof *pair), pair_equals, index, pair};
}

size_t pair_index_add(struct pair_index *index, int64_t first, int64_t second) {
    if (!index->ids)
        index->ids = id_index_create();
    struct pair pair = {first, second};
    struct id_query query = query_for(index, &pair);
    uint32_t id = id_index_intern(index->ids, &query, index->count + 1);
    if (id > index->count)
        ARRAY_APPEND(index->pairs, index->count, pair);
    return id - 1;
}

size_t pair_index_find(const struct pair_index *index, int64_t first, int64_t second) {
    struct pair pair = {first, second};
    struct id_query query = query_for(index, &pair);
    uint32_t id = index->ids ? id_index_find(index->ids, &query) : 0;
    return id ? id - 1 : PAIR_NOT_FOUND;
}

void pair_index_free(struct pair_index *index) {
    if (index->ids)
        htab_delete(index->ids);
    free(index->pairs);
}
