#include "cli/report/view.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/complain.h"
#include "cli/report/folder.h"
#include "proto/unit.h"

static int64_t column_total(const struct profile *profile, int column) {
    int64_t total = 0;
    for (size_t i = 0; i < profile->sample_count; i++)
        total =
            profile_value_sum(total, profile_value_magnitude(profile->samples[i].values[column]));
    return total;
}

static const char *column_name(const struct profile *profile, size_t column) {
    return profile->strings[profile->sample_types[column].type];
}

static const char *column_unit(const struct profile *profile, size_t column) {
    return profile->strings[profile->sample_types[column].unit];
}

static const char *default_type_of_kind(const struct kind_info *kind) {
    const struct sample_type *last = kind->sample_types;
    while (last[1].name)
        last++;
    return kind->default_sample_type ? kind->default_sample_type : last->name;
}

static int default_column(const struct profile *profile) {
    int column = profile_find_sample_type(profile, profile->strings[profile->default_sample_type]);
    return column >= 0 ? column : (int)profile->sample_type_count - 1;
}

static bool refuse_sample_type(const struct profile *profile, const char *wanted) {
    char *known = xstrdup("");
    for (size_t i = 0; i < profile->sample_type_count; i++)
        known = reconcat(known, known, i ? ", " : "", column_name(profile, i), NULL);
    complain("the profile has no sample type '%s', only %s", wanted, known);
    free(known);
    return false;
}

/* A program that has ended has usually freed everything, which would leave nothing to show. */
static void fall_back_to_allocations(struct view *view) {
    const struct profile *profile = view->input->profile;
    int allocated = profile_find_sample_type(profile, "alloc_space");
    view->nothing_in_use =
        allocated >= 0 && strcmp(column_name(profile, view->column), "inuse_space") == 0 &&
        column_total(profile, view->column) == 0 && column_total(profile, allocated) != 0;
    if (view->nothing_in_use)
        view->column = allocated;
}

/* The name comes first, because mutex and block profiles look alike inside. */
static char *tell_kind(const struct view *view, const struct kind_info *asked_for) {
    char *named = folder_kind_in_name(view->input->files[0].path);
    for (size_t i = 1; named && i < view->input->file_count; i++) {
        char *other = folder_kind_in_name(view->input->files[i].path);
        if (!other || strcmp(named, other) != 0) {
            free(named);
            named = NULL;
        }
        free(other);
    }
    if (named)
        return named;
    if (asked_for)
        return xstrdup(asked_for->name);

    const struct profile *profile = view->input->profile;
    const char *sampled_by = profile->strings[profile->period_type.type];
    if (strcmp(sampled_by, kind_table[KIND_HEAP].period_type.name) == 0)
        return xstrdup(kind_table[KIND_HEAP].name);
    return xstrdup(*sampled_by ? sampled_by : view->sample_type);
}

static const struct profile *largest_file(const struct input *input, const char *sample_type) {
    const struct profile *largest = NULL;
    double largest_total = 0;
    for (size_t i = 0; i < input->file_count; i++) {
        const struct profile *summary = input->files[i].summary;
        int column = profile_find_sample_type(summary, sample_type);
        double total = (double)column_total(summary, column) *
                       (double)unit_from_name(column_unit(summary, column)).factor;
        if (!largest || total > largest_total) {
            largest = summary;
            largest_total = total;
        }
    }
    return largest;
}

static int64_t longest_duration_ns(const struct input *input) {
    int64_t longest = 0;
    for (size_t i = 0; i < input->file_count; i++)
        longest = MAX(longest, input->files[i].summary->duration_ns);
    return longest;
}

static void gather_facts(struct view *view, const struct kind_info *kind) {
    const struct input *input = view->input;
    const struct profile *profile = input->profile;
    view->sample_type = column_name(profile, view->column);
    view->unit = column_unit(profile, view->column);
    view->kind = tell_kind(view, kind);
    view->total = column_total(profile, view->column);

    int samples = profile_find_sample_type(profile, "samples");
    view->has_sample_count = samples >= 0;
    view->sample_count = samples >= 0 ? column_total(profile, samples) : 0;
    view->is_one_window = input_is_one_window(input);
    view->duration_ns = view->is_one_window ? longest_duration_ns(input) : profile->duration_ns;
    view->main_file = largest_file(input, view->sample_type);
    view->command = first_comment_after(view->main_file, COMMENT_COMMAND);
}

bool view_choose(struct view *view, const struct input *input, const struct kind_info *kind,
                 const char *sample_type) {
    const struct profile *profile = input->profile;
    *view = (struct view){.input = input};
    if (profile->sample_type_count == 0)
        return complain("%s: empty: it has no sample types", input->files[0].path);

    const char *wanted = !sample_type && kind ? default_type_of_kind(kind) : sample_type;
    view->column = wanted ? profile_find_sample_type(profile, wanted) : default_column(profile);
    if (view->column < 0)
        return refuse_sample_type(profile, wanted);
    if (!sample_type)
        fall_back_to_allocations(view);
    gather_facts(view, kind);
    return true;
}

void view_free(struct view *view) {
    free(view->kind);
}
