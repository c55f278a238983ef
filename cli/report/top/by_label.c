/* prof top --by LABEL: the total for each value of a label, with its top functions. */
#include "cli/report/top/tables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/complain.h"
#include "cli/report/sample_labels.h"
#include "proto/array.h"
#include "proto/format.h"
#include "proto/pair_index.h"

enum { FUNCTIONS_PER_VALUE = 3 };

/* Labels whose values mean something only within one process or thread. */
static const struct {
    const char *label, *owner;
} local_labels[] = {{"lock", "pid"}, {"span", "pid"}, {"root_span", "pid"}, {"frame", "tid"}};

struct group {
    const struct profile_label *label; /* NULL for the samples that lack it. */
    int64_t owner, total;
    size_t *samples, sample_count;
};

struct grouping {
    const struct view *view;
    const char *owner_key; /* NULL unless the values have several owners. */
    struct group *groups;
    size_t count;
    struct frames frames;
    struct frame_sums sums;
};

/* A difference compares two runs, whose ids have nothing in common. */
static const char *owner_key_of(const struct view *view, const char *label) {
    const struct profile *profile = view->profile;
    for (size_t i = 0; i < ARRAY_SIZE(local_labels) && !view->is_difference; i++) {
        if (strcmp(label, local_labels[i].label) != 0)
            continue;
        profile_string key = profile_find_string(profile, local_labels[i].owner);
        for (size_t j = 1; j < profile->sample_count; j++)
            if (sample_number(&profile->samples[j], key) != sample_number(profile->samples, key))
                return local_labels[i].owner;
    }
    return NULL;
}

static int compare_groups(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    int by_total = larger_first(a->total, b->total);
    return by_total ? by_total : ARRAY_ORDER(a->samples[0], b->samples[0]);
}

/* Returns whether any sample has the label. */
static bool form_groups(struct grouping *grouping, const char *label_key) {
    const struct profile *profile = grouping->view->profile;
    profile_string key = profile_find_string(profile, label_key);
    profile_string owner_key =
        grouping->owner_key ? profile_find_string(profile, grouping->owner_key) : 0;
    struct pair_index values = {0}, owned_values = {0};
    bool is_present = false;
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        const struct profile_label *label = sample_label(sample, key);
        is_present |= label != NULL;
        if (sample->values[grouping->view->column] == 0)
            continue;
        int64_t owner = label ? sample_number(sample, owner_key) : 0;
        int64_t value = label ? (int64_t)pair_index_add(&values, label->text, label->number) : -1;
        size_t place = pair_index_add(&owned_values, value, owner);
        if (place >= grouping->count)
            ARRAY_APPEND(grouping->groups, grouping->count,
                         ((struct group){.label = label, .owner = owner}));
        struct group *group = &grouping->groups[place];
        group->total = profile_value_sum(group->total, sample->values[grouping->view->column]);
        ARRAY_APPEND(group->samples, group->sample_count, i);
    }
    pair_index_free(&values);
    pair_index_free(&owned_values);
    if (grouping->count > 0)
        qsort(grouping->groups, grouping->count, sizeof *grouping->groups, compare_groups);
    return is_present;
}

static bool refuse_label(const struct profile *profile, const char *wanted) {
    bool *is_key = XCNEWVEC(bool, profile->string_count);
    for (size_t i = 0; i < profile->sample_count; i++)
        for (uint32_t j = 0; j < profile->samples[i].label_count; j++)
            is_key[profile->samples[i].labels[j].key] = true;
    char *known = xstrdup("");
    for (size_t i = 0; i < profile->string_count && strlen(known) < BUFSIZ; i++)
        if (is_key[i] && strcmp(profile->strings[i], BASE_LABEL) != 0)
            known = reconcat(known, known, *known ? ", " : ", only ", profile->strings[i], NULL);
    complain("the profile has no label '%s'%s", wanted, known);
    free(known);
    free(is_key);
    return false;
}

static struct function_totals functions_of(struct grouping *grouping, const struct group *group,
                                           const struct top_options *options) {
    const struct view *view = grouping->view;
    for (size_t i = 0; i < group->sample_count; i++) {
        const struct profile_sample *sample = &view->profile->samples[group->samples[i]];
        frame_sums_add(&grouping->sums, frames_of_sample(&grouping->frames, sample),
                       sample->values[view->column]);
    }
    return function_totals_take(&grouping->sums, &grouping->frames,
                                options->by_cum ? ORDER_BY_CUM : ORDER_BY_FLAT);
}

static char *describe_group(const struct grouping *grouping, const struct group *group,
                            const char *key) {
    const struct profile_label *label = group->label;
    if (!label)
        return formatted("(no %s)", key);
    char number[24], owner[48] = "";
    snprintf(number, sizeof number, "%" PRId64, label->number);
    if (group->owner)
        snprintf(owner, sizeof owner, " (%s %" PRId64 ")", grouping->owner_key, group->owner);
    return concat(key, "=", label->text ? grouping->view->profile->strings[label->text] : number,
                  owner, NULL);
}

static void print_groups(struct output *output, struct grouping *grouping,
                         const struct top_options *options) {
    const struct view *view = grouping->view;
    size_t shown = rows_to_show(grouping->count, options->rows);
    output_end_line_with(output, "label and its top functions", costs_print_titles(output, view));
    for (const struct group *group = grouping->groups; group < grouping->groups + shown; group++) {
        char *title = describe_group(grouping, group, options->label);
        size_t used = costs_print_blank(output, view);
        used += costs_print_one(output, view, group->total);
        output_style(output, STYLE_STRONG);
        output_end_line_with(output, title, used);
        free(title);
        struct function_totals totals = functions_of(grouping, group, options);
        for (size_t i = 0; i < rows_to_show(totals.count, FUNCTIONS_PER_VALUE); i++)
            if (options->by_cum || totals.rows[i].flat != 0)
                top_print_row(output, view, &grouping->frames, &totals.rows[i], "    ");
        free(totals.rows);
    }
    costs_print_rest(output, grouping->count, shown);
    costs_print_legend(output, view);
    struct function_totals all =
        function_totals_compute(view->profile, view->column, &grouping->frames, ORDER_BY_FLAT);
    top_suggest_hiding_runtime(output, view, &grouping->frames, &all);
    free(all.rows);
}

static void print_json(struct output *output, struct grouping *grouping,
                       const struct top_options *options) {
    const struct view *view = grouping->view;
    struct json json = heading_open_json(output, view);
    json_text(&json, "label", options->label);
    json_integer(&json, "value_count", (int64_t)grouping->count);
    json_open(&json, "values", '[');
    for (size_t i = 0; i < rows_to_show(grouping->count, options->rows); i++) {
        const struct group *group = &grouping->groups[i];
        json_open(&json, NULL, '{');
        if (group->label && !group->label->text)
            json_integer(&json, "value", group->label->number);
        else
            json_text(&json, "value",
                      group->label ? view->profile->strings[group->label->text] : NULL);
        if (group->owner)
            json_integer(&json, grouping->owner_key, group->owner);
        json_integer(&json, "total", group->total);
        json_percent(&json, "percent", group->total, view->total);
        struct function_totals totals = functions_of(grouping, group, options);
        top_json_rows(&json, view, &grouping->frames, &totals,
                      rows_to_show(totals.count, FUNCTIONS_PER_VALUE));
        free(totals.rows);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

bool top_show_label(struct output *output, const struct view *view,
                    const struct top_options *options) {
    struct grouping grouping = {
        .view = view,
        .owner_key = owner_key_of(view, options->label),
        .frames =
            frames_create(view->profile, options->by_line ? FRAMES_BY_LINE : FRAMES_BY_FUNCTION),
    };
    grouping.sums = frame_sums_create(grouping.frames.count);
    bool is_known = form_groups(&grouping, options->label) || grouping.count == 0 ||
                    refuse_label(view->profile, options->label);
    if (is_known && options->json) {
        print_json(output, &grouping, options);
    } else if (is_known) {
        heading_print(output, view);
        if (grouping.count == 0)
            output_prose(output, 0, "%s", heading_explain_emptiness(view));
        else
            print_groups(output, &grouping, options);
        heading_print_notes(output, view);
    }
    for (size_t i = 0; i < grouping.count; i++)
        free(grouping.groups[i].samples);
    free(grouping.groups);
    frame_sums_free(&grouping.sums);
    frames_free(&grouping.frames);
    return is_known;
}
