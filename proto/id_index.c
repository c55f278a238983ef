#include "proto/id_index.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

/* A slot holds the hash above the id, so the table can grow without looking at any entry. */
_Static_assert(sizeof(void *) == sizeof(uint64_t), "a slot must hold a hash and an id");

/* The top bit keeps a slot apart from the values 0 and 1, which htab reserves. */
static hashval_t query_hash(const struct id_query *query) {
    return (hashval_t)query->hash | 0x80000000u;
}

static hashval_t slot_hash(const void *slot) {
    return (uintptr_t)slot >> 32;
}

static uint32_t slot_id(const void *slot) {
    return (uint32_t)(uintptr_t)slot;
}

static int slot_matches(const void *slot, const void *key) {
    const struct id_query *query = key;
    return slot_hash(slot) == query_hash(query) &&
           query->equals(query->owner, slot_id(slot), query->wanted);
}

htab_t id_index_create(void) {
    return htab_create_alloc(16, slot_hash, slot_matches, NULL, xcalloc, free);
}

uint32_t id_index_intern(htab_t index, const struct id_query *query, uint32_t new_id) {
    hashval_t hash = query_hash(query);
    void **slot = htab_find_slot_with_hash(index, query, hash, INSERT);
    if (*slot == HTAB_EMPTY_ENTRY)
        *slot = (void *)((uintptr_t)hash << 32 | new_id);
    return slot_id(*slot);
}

uint32_t id_index_find(htab_t index, const struct id_query *query) {
    return slot_id(htab_find_with_hash(index, query, query_hash(query)));
}
