#include "preload/control/kinds.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define HEAP_TYPES                               \
    .sample_types = {{"alloc_objects", "count"}, \
                     {"alloc_space", "bytes"},   \
                     {"inuse_objects", "count"}, \
                     {"inuse_space", "bytes"}},  \
    .period_type = {"space", "bytes"}

#define WAIT_TYPES                                                        \
    .sample_types = {{"contentions", "count"}, {"delay", "nanoseconds"}}, \
    .period_type = {"contentions", "count"}

const struct kind_info kind_table[KIND_COUNT] = {
    [KIND_CPU] = {.name = "cpu",
                  .source = SOURCE_CPU,
                  .in_all = true,
                  .sample_types = {{"samples", "count"}, {"cpu", "nanoseconds"}},
                  .period_type = {"cpu", "nanoseconds"}},
    [KIND_WALL] = {.name = "wall",
                   .source = SOURCE_WALL,
                   .made_from = 1u << SOURCE_CPU,
                   .in_all = true,
                   .sample_types = {{"samples", "count"}, {"wall", "nanoseconds"}},
                   .period_type = {"wall", "nanoseconds"}},
    [KIND_HEAP] = {.name = "heap",
                   .source = SOURCE_HEAP,
                   .counts_from_load = true,
                   .in_all = true,
                   HEAP_TYPES},
    [KIND_ALLOCS] = {.name = "allocs",
                     .source = SOURCE_HEAP,
                     .counts_from_load = true,
                     .default_sample_type = "alloc_space",
                     HEAP_TYPES},
    [KIND_PEAK] = {.name = "peak",
                   .source = SOURCE_PEAK,
                   .made_from = 1u << SOURCE_HEAP,
                   .counts_from_load = true,
                   .in_all = true,
                   .sample_types = {{"inuse_objects", "count"}, {"inuse_space", "bytes"}},
                   .period_type = {"space", "bytes"}},
    [KIND_MUTEX] = {.name = "mutex",
                    .source = SOURCE_MUTEX,
                    .counts_from_load = true,
                    .in_all = true,
                    WAIT_TYPES},
    [KIND_BLOCK] = {.name = "block",
                    .source = SOURCE_BLOCK,
                    .counts_from_load = true,
                    .in_all = true,
                    WAIT_TYPES},
    [KIND_THREADCREATE] = {.name = "threadcreate",
                           .source = SOURCE_THREADCREATE,
                           .counts_from_load = true,
                           .in_all = true,
                           .sample_types = {{"threadcreate", "count"}},
                           .period_type = {"threadcreate", "count"}},
    [KIND_THREADS] = {.name = "threads",
                      .alias = "goroutine",
                      .source = SOURCE_THREADS,
                      .is_instant = true,
                      .sample_types = {{"goroutine", "count"}},
                      .period_type = {"goroutine", "count"}},
    [KIND_SPANS] = {.name = "spans",
                    .source = SOURCE_SPANS,
                    .sample_types = {{"spans", "count"}, {"wall", "nanoseconds"}},
                    .period_type = {"spans", "count"}},
    [KIND_TRACE] = {.name = "trace",
                    .source = SOURCE_TRACE,
                    .made_from = 1u << SOURCE_CPU | 1u << SOURCE_WALL | 1u << SOURCE_HEAP |
                                 1u << SOURCE_MUTEX | 1u << SOURCE_BLOCK,
                    .own_extension = "json.gz"},
};

kind_set kinds_counting(kind_set kinds) {
    kind_set counting = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        counting |= kind_table[kind].counts_from_load << kind;
    return kinds & counting;
}

source_set kinds_sources(kind_set kinds) {
    source_set sources = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        sources |= kinds_have(kinds, kind) << kind_table[kind].source;
    return sources;
}

bool kinds_need(kind_set kinds, enum source source) {
    source_set sources = kinds_sources(kinds);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        sources |= kinds_have(kinds, kind) ? kind_table[kind].made_from : 0;
    return sources >> source & 1;
}

static bool add_named(const char *name, kind_set *kinds, struct problem *problem) {
    kind_set named = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct kind_info *info = &kind_table[kind];
        if (!strcasecmp(name, info->name) || (info->alias && !strcasecmp(name, info->alias)) ||
            (info->in_all && !strcasecmp(name, "all")))
            named |= 1u << kind;
    }
    *kinds |= named;
    if (named)
        return true;
    struct suggestion suggestion = {.typed = name};
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        suggestion_offer(&suggestion, kind_table[kind].name);
    if (suggestion.nearest)
        return refuse(problem, "unknown kind '%s'; did you mean %s?", name, suggestion.nearest);
    char known[KINDS_TEXT_SIZE];
    return refuse(problem, "unknown kind '%s'; the kinds are %s and all", name,
                  kinds_format(~0u, known));
}

bool kinds_parse(const char *text, kind_set *kinds, struct problem *problem) {
    static const char separators[] = ", \t";
    kind_set found = 0;
    while (*(text += strspn(text, separators))) {
        char name[48];
        int length = (int)strcspn(text, separators);
        snprintf(name, sizeof name, "%.*s", length, text);
        if (!add_named(name, &found, problem))
            return false;
        text += length;
    }
    if (!found)
        return refuse(problem, "no kind is named");
    *kinds = found;
    return true;
}

const char *kinds_format(kind_set kinds, char text[KINDS_TEXT_SIZE]) {
    char *end = text;
    *end = '\0';
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (kinds_have(kinds, kind))
            end = stpcpy(stpcpy(end, end == text ? "" : ","), kind_table[kind].name);
    return text;
}
