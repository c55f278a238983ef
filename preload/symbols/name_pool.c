#include "preload/symbols/name_pool.h"

#include "preload/symbols/demangle.h"

#include <libiberty/hashtab.h>
#include <libiberty/libiberty.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct name_pool {
    htab_t entries;
};

struct entry {
    const char *demangled; /* NULL until it is asked for. */
    hashval_t hash;
    char text[];
};

struct key {
    const char *text;
    size_t length;
};

static hashval_t hash_entry(const void *entry) {
    return ((const struct entry *)entry)->hash;
}

static int entry_has_key(const void *stored, const void *wanted) {
    const struct entry *entry = stored;
    const struct key *key = wanted;
    return strncmp(entry->text, key->text, key->length) == 0 && entry->text[key->length] == '\0';
}

struct name_pool *name_pool_create(void) {
    struct name_pool *pool = XNEW(struct name_pool);
    pool->entries = htab_create_alloc(61, hash_entry, entry_has_key, free, xcalloc, free);
    return pool;
}

void name_pool_destroy(struct name_pool *pool) {
    htab_delete(pool->entries);
    free(pool);
}

static struct entry *intern(struct name_pool *pool, const char *text, size_t length) {
    struct key key = {text, length};
    hashval_t hash = XXH32(text, length, 0);
    void **slot = htab_find_slot_with_hash(pool->entries, &key, hash, INSERT);
    if (!*slot) {
        struct entry *entry = xcalloc(1, sizeof *entry + length + 1);
        entry->hash = hash;
        memcpy(entry->text, text, length);
        *slot = entry;
    }
    return *slot;
}

const char *name_pool_format(struct name_pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        xmalloc_failed(0);
    va_end(arguments);
    const char *kept = intern(pool, text, strlen(text))->text;
    free(text);
    return kept;
}

struct symbol_name name_pool_symbol(struct name_pool *pool, const char *symbol) {
    size_t length = strcspn(symbol, "@");
    struct entry *entry = intern(pool, symbol, length > 0 ? length : strlen(symbol));
    if (!entry->demangled) {
        char name[DEMANGLED_NAME_SIZE];
        demangle_symbol(entry->text, name);
        entry->demangled = intern(pool, name, strlen(name))->text;
    }
    return (struct symbol_name){.name = entry->demangled, .system_name = entry->text};
}
