#include "preload/collector/functions/stack_scopes.h"

#include "preload/collector/functions/wanted_functions.h"

#include <string.h>

static bool path_has(const struct scope_path *path, const char *name) {
    while (path && strncmp(path->name, name, SPAN_TEXT_SIZE - 1) != 0)
        path = path->parent;
    return path != NULL;
}

static const struct scope_path *append(const struct scope_path *outer,
                                       const struct scope_path *inner) {
    if (!outer || !inner)
        return outer ? outer : inner;
    const struct scope_path *path = scope_path_enter(append(outer, inner->parent), inner->name);
    for (const struct scope_label *label = inner->labels; label; label = label->earlier)
        path = scope_path_label(path, label->key, label->value);
    return path;
}

/* NULL also where the ranges are from before the last `set`. */
static const char *name_at(const struct host *host, place frame) {
    const struct range *range = range_index_find(&host->functions.scopes, frame);
    size_t index = range ? range->value % FUNCTION_ID_STEP : SIZE_MAX;
    return index < wanted_functions.count && wanted_functions.list[index].id == range->value
               ? wanted_functions.list[index].name
               : NULL;
}

/* A function that called a timed one goes around the known scopes, and any other inside them. */
void stack_scopes_add(struct host *host, struct sample_key *key) {
    if (!wanted_functions.count)
        return;
    function_plans_update(host);
    struct span_marks *marks = &key->marks;
    const struct scope_path *untimed = NULL;
    for (size_t i = host->functions.scopes.count ? key->stack->depth : 0; i--;) {
        const char *name = name_at(host, key->stack->frames[i]);
        if (name && path_has(marks->path, name)) {
            marks->path = append(untimed, marks->path);
            untimed = NULL;
        } else if (name && !path_has(untimed, name)) {
            untimed = scope_path_enter(untimed, name);
        }
    }
    if (!untimed)
        return;
    marks->path = append(marks->path, untimed);
    marks->root_scope = marks->root_scope ? marks->root_scope : marks->scope;
    marks->scope = 0;
}
