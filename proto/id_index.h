/* A hash index over entries that live in the caller's own array and are known by an id from 1.
 *
 * It holds no pointers, so the array may move as it grows. Free it with htab_delete. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <libiberty/hashtab.h> /* Needs size_t. */

struct id_query {
    uint64_t hash;
    /* Says whether the entry with that id, within `owner`, equals `wanted`. */
    bool (*equals)(const void *owner, uint32_t id, const void *wanted);
    const void *owner, *wanted;
};

htab_t id_index_create(void);

/* Returns the id of the entry that the query describes. If there is none, it records and returns
 * `new_id`, and the caller stores that entry before the next call. */
uint32_t id_index_intern(htab_t index, const struct id_query *query, uint32_t new_id);

/* Returns 0 if there is no such entry. */
uint32_t id_index_find(htab_t index, const struct id_query *query);
