#include "preload/collector/counts/scope_path.h"

#include "preload/collector/base/table.h"
#include "preload/control/labels.h"
#include "proto/conventions.h"

#include <libiberty/hashtab.h>
#include <libiberty/libiberty.h>
#include <string.h>

static const char other[] = OTHER_NAME;
static const struct scope_path other_path = {.name = other};

static struct table paths = TABLE_SIZED(sizeof(struct scope_path), sizeof(struct scope_path));
static struct table labels = TABLE_SIZED(sizeof(struct scope_label), sizeof(struct scope_label));

static const char *intern(const char *text, size_t limit) {
    static htab_t texts;
    if (!texts)
        texts = htab_create(16, htab_hash_string, htab_eq_string, NULL);
    void **entry = htab_find_slot(texts, text, htab_elements(texts) < limit ? INSERT : NO_INSERT);
    if (entry && !*entry)
        *entry = xstrdup(text);
    return entry ? *entry : other;
}

/* NULL past the limit. */
static const void *find_or_add(struct table *table, const void *key, size_t limit) {
    return table_count(table) < limit ? table_add(table, key, NULL) : table_find(table, key);
}

static const struct scope_path *get(struct scope_path path) {
    const struct scope_path *found = find_or_add(&paths, &path, MOST_SCOPE_PATHS);
    return found ? found : &other_path;
}

const struct scope_path *scope_path_without_labels(const struct scope_path *path) {
    return path && path->labels ? get((struct scope_path){path->parent, path->name, NULL}) : path;
}

const struct scope_path *scope_path_root(const struct scope_path *path) {
    while (path->parent)
        path = path->parent;
    return path;
}

const struct scope_path *scope_path_enter(const struct scope_path *parent, const char *name) {
    struct scope_path path = {scope_path_without_labels(parent),
                              intern(*name ? name : "[unnamed]", MOST_SCOPE_TEXTS),
                              parent ? parent->labels : NULL};
    size_t depth = 0;
    for (const struct scope_path *outer = path.parent; outer; outer = outer->parent)
        depth++;
    if (depth >= MOST_SCOPE_DEPTH)
        path.parent = path.parent->parent;
    return get(path);
}

static const struct scope_label *with_label(const struct scope_label *earlier, const char *key,
                                            const char *value) {
    const struct scope_label *label =
        find_or_add(&labels, &(struct scope_label){earlier, key, value}, MOST_SCOPE_PATHS);
    return label ? label : earlier;
}

/* Values that never repeat, such as request ids, may take only half of each table. */
static const char *intern_value(const char *value) {
    bool has_room = table_count(&paths) < MOST_SCOPE_PATHS / 2;
    return intern(value, has_room ? MOST_SCOPE_TEXTS / 2 : 0);
}

const struct scope_path *scope_path_label(const struct scope_path *path, const char *key,
                                          const char *value) {
    key = intern(key, MOST_SCOPE_TEXTS);
    const struct scope_label *others[MOST_LABELS], *list = NULL;
    size_t count = 0;
    for (const struct scope_label *label = path->labels; label; label = label->earlier)
        if (label->key != key)
            others[count++] = label;
    for (size_t i = count; i--;)
        list = with_label(list, others[i]->key, others[i]->value);
    if (*value && count < MOST_LABELS)
        list = with_label(list, key, intern_value(value));
    return get((struct scope_path){path->parent, path->name, list});
}
