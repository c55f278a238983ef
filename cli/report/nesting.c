#include "cli/report/nesting.h"

#include <stdlib.h>

#include "proto/array.h"

struct nested_scope {
    int64_t pid, span, parent;
};

static int compare_scopes(const void *left, const void *right) {
    const struct nested_scope *a = left, *b = right;
    return a->pid != b->pid ? ARRAY_ORDER(a->pid, b->pid) : ARRAY_ORDER(a->span, b->span);
}

struct nesting nesting_create(const struct profile *spans) {
    struct nesting nesting = {0};
    if (!spans)
        return nesting;
    struct span_keys keys = span_keys_of(spans);
    for (size_t i = 0; i < spans->sample_count; i++) {
        const struct profile_sample *sample = &spans->samples[i];
        struct nested_scope scope = {sample_number(sample, keys.pid),
                                     sample_number(sample, keys.span),
                                     sample_number(sample, keys.parent_span)};
        if (scope.parent)
            ARRAY_APPEND(nesting.scopes, nesting.count, scope);
    }
    if (nesting.count > 0)
        qsort(nesting.scopes, nesting.count, sizeof *nesting.scopes, compare_scopes);
    return nesting;
}

void nesting_free(struct nesting *nesting) {
    free(nesting->scopes);
}

static int64_t parent_of(const struct nesting *nesting, int64_t pid, int64_t span) {
    if (nesting->count == 0)
        return 0;
    const struct nested_scope *scope =
        bsearch(&(struct nested_scope){pid, span, 0}, nesting->scopes, nesting->count,
                sizeof *scope, compare_scopes);
    return scope ? scope->parent : 0;
}

struct enclosing_scopes nesting_around(const struct nesting *nesting, const struct span_keys *keys,
                                       const struct profile_sample *sample) {
    struct enclosing_scopes around;
    around.count = 0;
    int64_t pid = sample_number(sample, keys->pid), root = sample_number(sample, keys->root_span);
    for (int64_t span = sample_number(sample, keys->span);
         span && span != root && around.count < DEEPEST_NESTING;
         span = parent_of(nesting, pid, span))
        around.spans[around.count++] = span;
    if (root)
        around.spans[around.count++] = root;
    return around;
}
