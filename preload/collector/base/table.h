/* A hash table of fixed-size entries that begin with their key, on libiberty's. A key has no
 * padding. Entries never move. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts as TABLE_OF(...), and takes no memory until something is added. */
struct table {
    size_t key_size, entry_size;
    struct htab *entries;
    void *newest; /* What table_add last gave, unless that has been removed. */
};

#define TABLE_SIZED(key_size, entry_size) \
    { (key_size), (entry_size), NULL, NULL }
#define TABLE_OF(type, key) ((struct table)TABLE_SIZED(sizeof((type *)0)->key, sizeof(type)))

size_t table_count(const struct table *table);
void *table_find(const struct table *table, const void *key);

/* Finds the entry, or adds one that is zero after its key. `is_new` may be NULL. */
void *table_add(struct table *table, const void *key, bool *is_new);

void table_remove(struct table *table, void *entry);
void table_clear(struct table *table);

/* `*position` starts at 0. Entries may be removed meanwhile, but none added. */
void *table_next(const struct table *table, size_t *position);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TABLE_FOR_EACH(type, entry, table)                                              \
    for (size_t entry##_position = 0, entry##_once = 1; entry##_once; entry##_once = 0) \
        for (type * entry; (entry = table_next(table, &entry##_position));)
// NOLINTEND(bugprone-macro-parentheses)
