#include "cli/report/window.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/folder.h"

static bool has_sample_type(enum kind kind, const char *name) {
    for (const struct sample_type *type = kind_table[kind].sample_types; type->name; type++)
        if (name && !strcmp(type->name, name))
            return true;
    return false;
}

static enum kind leading_kind(const struct request *request) {
    if (request->kind != KIND_COUNT)
        return request->kind;
    kind_set present = folder_kinds_at(request->profiles.items[0]);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (kinds_have(present, kind) && has_sample_type(kind, request->sample_type))
            return kind;
    return present ? (enum kind)__builtin_ctz(present) : KIND_COUNT;
}

static bool has_kind(const struct window *window, const char *kind) {
    for (size_t i = 0; i < window->count; i++)
        if (!strcmp(window->views[i].kind, kind))
            return true;
    return false;
}

bool window_load(struct window *window, const struct request *request) {
    *window = (struct window){XCNEWVEC(struct view, KIND_COUNT + 1), 1};
    struct request one = *request;
    one.kind = leading_kind(request);
    if (!view_load(window->views, &one))
        return false;
    for (one.kind = 0; one.kind < KIND_COUNT; one.kind++) {
        if (has_kind(window, kind_table[one.kind].name))
            continue;
        one.sample_type =
            has_sample_type(one.kind, request->sample_type) ? request->sample_type : NULL;
        one.filter = request->filter;
        /* A span's stack is of scopes' names, which no pattern for functions is meant for. */
        if (one.kind == KIND_SPANS)
            one.filter.focus.count = one.filter.ignore.count = 0;
        struct view *view = &window->views[window->count++];
        if (!view_load_beside(view, &one, window->views))
            return false;
        if (!view->profile)
            view_free(&window->views[--window->count]);
    }
    return true;
}

void window_free(struct window *window) {
    for (size_t i = 0; i < window->count; i++)
        view_free(&window->views[i]);
    free(window->views);
}
