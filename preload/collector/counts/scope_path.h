/* What a scope is called: its name, the scopes around it, and its labels. Each path is made once
 * and lasts for ever, so equal paths are the same pointer, and any thread may read one. Past the
 * limits new values, and then new names, are [other]. */
#pragma once

#include <stddef.h>

struct scope_label {
    const struct scope_label *earlier;
    const char *key, *value;
};

struct scope_path {
    const struct scope_path *parent; /* NULL at the root. Has no labels. */
    const char *name;
    const struct scope_label *labels; /* Its own and those that it has inherited. */
};

enum { MOST_SCOPE_TEXTS = 65536, MOST_SCOPE_PATHS = 131072, MOST_SCOPE_DEPTH = 32 };

/* `parent` may be NULL. Deeper than the limit, scopes in the middle are left out. */
const struct scope_path *scope_path_enter(const struct scope_path *parent, const char *name);

/* A `value` of "" removes the label. Labels past MOST_LABELS are dropped. */
const struct scope_path *scope_path_label(const struct scope_path *path, const char *key,
                                          const char *value);

const struct scope_path *scope_path_without_labels(const struct scope_path *path);
const struct scope_path *scope_path_root(const struct scope_path *path);
