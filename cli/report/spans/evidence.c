#include "cli/report/spans/evidence.h"

#include <stdlib.h>

#include "cli/report/nesting.h"
#include "proto/array.h"

struct sorter {
    const struct span_table *table;
    const struct profile *profile;
    struct span_keys keys;
    struct nesting nesting;
    struct pair_index scopes, frames;  /* (pid, span) and (group, frame)... */
    size_t *scope_spans, *frame_spans; /* ...and for each of those, its place in the table. */
    struct evidence evidence;
};

/* The groups that one sample has been added to: scopes of one name may nest. */
struct visit {
    const struct profile_sample *sample;
    struct span_sample taken;
    size_t groups[DEEPEST_NESTING + 4], nodes[DEEPEST_NESTING + 4], count;
};

static void index_spans(struct sorter *sorter) {
    const struct span_table *table = sorter->table;
    sorter->scope_spans = XNEWVEC(size_t, table->span_count);
    sorter->frame_spans = XNEWVEC(size_t, table->span_count);
    for (size_t i = 0; i < table->span_count; i++) {
        const struct span *span = &table->spans[i];
        if (table->groups[span->group].is_frame)
            sorter
                ->frame_spans[pair_index_add(&sorter->frames, (int64_t)span->group, span->number)] =
                i;
        else
            sorter->scope_spans[pair_index_add(&sorter->scopes, span->pid, span->number)] = i;
    }
}

static size_t add_to_group(struct sorter *sorter, struct visit *visit, size_t group) {
    if (group == PAIR_NOT_FOUND)
        return NO_NODE;
    for (size_t i = 0; i < visit->count; i++)
        if (visit->groups[i] == group)
            return visit->nodes[i];
    visit->groups[visit->count] = group;
    return visit->nodes[visit->count++] =
               call_tree_add(&sorter->evidence.tree, group, visit->sample, visit->taken.value_ns);
}

static void add_to_span(struct sorter *sorter, struct visit *visit, size_t span) {
    struct span_samples *samples = &sorter->evidence.by_span[span];
    visit->taken.node = add_to_group(sorter, visit, sorter->table->spans[span].group);
    ARRAY_APPEND(samples->items, samples->count, visit->taken);
}

static void add_to_scopes(struct sorter *sorter, struct visit *visit) {
    const struct span_keys *keys = &sorter->keys;
    profile_string names[] = {sample_text(visit->sample, keys->scope),
                              sample_text(visit->sample, keys->root_scope)};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (names[i])
            add_to_group(sorter, visit,
                         span_table_scope_group(sorter->table, sorter->profile->strings[names[i]]));
    struct enclosing_scopes around = nesting_around(&sorter->nesting, keys, visit->sample);
    for (size_t i = 0; i < around.count; i++) {
        size_t place = pair_index_find(&sorter->scopes, sample_number(visit->sample, keys->pid),
                                       around.spans[i]);
        if (place != PAIR_NOT_FOUND)
            add_to_span(sorter, visit, sorter->scope_spans[place]);
    }
}

/* If every frame was kept, a sample without the label is from before or after the loop. */
static void add_to_frames(struct sorter *sorter, struct visit *visit) {
    const struct span_keys *keys = &sorter->keys;
    size_t group = span_table_frame_group(sorter->table, sample_number(visit->sample, keys->pid),
                                          sample_number(visit->sample, keys->tid));
    if (group == PAIR_NOT_FOUND)
        return;
    size_t place =
        pair_index_find(&sorter->frames, (int64_t)group, sample_number(visit->sample, keys->frame));
    if (place != PAIR_NOT_FOUND)
        add_to_span(sorter, visit, sorter->frame_spans[place]);
    else if (sorter->table->groups[group].own.has_sums)
        add_to_group(sorter, visit, group);
}

struct evidence evidence_gather(const struct span_table *table, const struct view *samples) {
    const struct profile *profile = samples->profile;
    struct sorter sorter = {
        .table = table,
        .profile = profile,
        .keys = span_keys_of(profile),
        .nesting = nesting_create(table->profile),
        .evidence = {call_tree_create(profile), XCNEWVEC(struct span_samples, table->span_count),
                     table->span_count},
    };
    index_spans(&sorter);
    profile_string state_key = profile_find_string(profile, "state");
    profile_string blocked = profile_find_string(profile, "blocked");
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        if (sample->values[samples->column] <= 0) /* The base's are negative. */
            continue;
        struct visit visit = {
            .sample = sample,
            .taken = {.value_ns = (double)sample->values[samples->column],
                      .is_blocked = blocked && sample_text(sample, state_key) == blocked},
        };
        add_to_scopes(&sorter, &visit);
        add_to_frames(&sorter, &visit);
    }
    nesting_free(&sorter.nesting);
    pair_index_free(&sorter.scopes);
    pair_index_free(&sorter.frames);
    free(sorter.scope_spans);
    free(sorter.frame_spans);
    return sorter.evidence;
}

void evidence_free(struct evidence *evidence) {
    for (size_t i = 0; i < evidence->span_count; i++)
        free(evidence->by_span[i].items);
    free(evidence->by_span);
    call_tree_free(&evidence->tree);
}
