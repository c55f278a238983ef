#include "preload/collector/base/table.h"

#include <libiberty/hashtab.h>
#include <libiberty/libiberty.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct node {
    hashval_t hash;
    _Alignas(uint64_t) char entry[];
};

struct query {
    const void *key;
    size_t size;
    hashval_t hash;
};

static struct query query_for(const struct table *table, const void *key) {
    return (struct query){key, table->key_size, (hashval_t)XXH3_64bits(key, table->key_size)};
}

static hashval_t hash_of(const void *node) {
    return ((const struct node *)node)->hash;
}

static int matches(const void *stored, const void *wanted) {
    const struct node *node = stored;
    const struct query *query = wanted;
    return node->hash == query->hash && !memcmp(node->entry, query->key, query->size);
}

size_t table_count(const struct table *table) {
    return table->entries ? htab_elements(table->entries) : 0;
}

/* Records come in runs that concern the same block, lock, span or stack. */
static bool is_newest(const struct table *table, const void *key) {
    return table->newest && !memcmp(table->newest, key, table->key_size);
}

void *table_find(const struct table *table, const void *key) {
    if (!table->entries || is_newest(table, key))
        return table->newest;
    struct query query = query_for(table, key);
    struct node *node = htab_find_with_hash(table->entries, &query, query.hash);
    return node ? node->entry : NULL;
}

void *table_add(struct table *table, const void *key, bool *is_new) {
    if (is_new)
        *is_new = false;
    if (is_newest(table, key))
        return table->newest;
    if (!table->entries)
        table->entries = htab_create(16, hash_of, matches, free);
    struct query query = query_for(table, key);
    struct node **place =
        (struct node **)htab_find_slot_with_hash(table->entries, &query, query.hash, INSERT);
    if (!*place) {
        if (is_new)
            *is_new = true;
        *place = xcalloc(1, sizeof **place + table->entry_size);
        (*place)->hash = query.hash;
        memcpy((*place)->entry, key, table->key_size);
    }
    return table->newest = (*place)->entry;
}

void table_remove(struct table *table, void *entry) {
    const struct node *node = (void *)((char *)entry - offsetof(struct node, entry));
    struct query query = {entry, table->key_size, node->hash};
    if (entry == table->newest)
        table->newest = NULL;
    htab_remove_elt_with_hash(table->entries, &query, query.hash);
}

void table_clear(struct table *table) {
    if (table->entries)
        htab_delete(table->entries);
    table->entries = NULL;
    table->newest = NULL;
}

void *table_next(const struct table *table, size_t *position) {
    while (table->entries && *position < htab_size(table->entries)) {
        struct node *node = table->entries->entries[(*position)++];
        if (node != HTAB_EMPTY_ENTRY && node != HTAB_DELETED_ENTRY)
            return node->entry;
    }
    return NULL;
}
