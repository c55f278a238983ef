#include "cli/report/view.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/complain.h"
#include "cli/progress.h"
#include "cli/report/dropped_frames.h"
#include "cli/report/folder.h"
#include "cli/report/runtime_code.h"
#include "cli/report/sample_labels.h"
#include "cli/report/symbolize.h"
#include "proto/format.h"
#include "proto/profile_merge.h"
#include "proto/unit.h"

struct totals {
    int64_t own, base;
};

static struct totals column_totals(const struct profile *profile, int column) {
    profile_string base_key = profile_find_string(profile, BASE_LABEL);
    struct totals totals = {0};
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        int64_t *total = sample_label(sample, base_key) ? &totals.base : &totals.own;
        *total = profile_value_sum(*total, profile_value_magnitude(sample->values[column]));
    }
    return totals;
}

static bool column_is_empty(const struct profile *profile, int column) {
    struct totals totals = column_totals(profile, column);
    return totals.own == 0 && totals.base == 0;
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
    const struct profile *profile = view->profile;
    int allocated = profile_find_sample_type(profile, "alloc_space");
    view->nothing_in_use =
        allocated >= 0 && strcmp(column_name(profile, view->column), "inuse_space") == 0 &&
        column_is_empty(profile, view->column) && !column_is_empty(profile, allocated);
    if (view->nothing_in_use)
        view->column = allocated;
}

/* The name comes first, because mutex and block profiles look alike inside. */
static char *tell_kind(const struct view *view, const struct kind_info *asked_for) {
    char *named = folder_kind_in_name(view->input.files[0].path);
    for (size_t i = 1; named && i < view->input.file_count; i++) {
        char *other = folder_kind_in_name(view->input.files[i].path);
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

    const struct profile *profile = view->profile;
    if (profile_find_sample_type(profile, "delay") >= 0 && profile_find_string(profile, "lock"))
        return xstrdup(profile_find_string(profile, "wait") ? "block" : "mutex");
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
        double total = (double)column_totals(summary, column).own *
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
    const struct input *input = &view->input;
    const struct profile *profile = view->profile;
    view->sample_type = column_name(profile, view->column);
    view->unit = column_unit(profile, view->column);
    view->kind = tell_kind(view, kind);

    struct totals totals = column_totals(profile, view->column);
    view->own_total = totals.own;
    view->base_total = totals.base;
    view->total = totals.base ? totals.base : totals.own;
    view->is_difference = view->base.file_count > 0 || totals.base != 0;

    int samples = profile_find_sample_type(profile, "samples");
    view->has_sample_count = samples >= 0;
    view->sample_count = samples >= 0 ? column_totals(profile, samples).own : 0;
    view->is_one_window = input_is_one_window(input);
    view->duration_ns = view->is_one_window ? longest_duration_ns(input) : profile->duration_ns;
    const struct profile *main_file = largest_file(input, view->sample_type);
    view->command = first_comment_after(main_file, COMMENT_COMMAND);
    for (size_t i = 0; i < main_file->comment_count; i++) {
        const char *note = comment_after(main_file, i, COMMENT_NOTE);
        if (note)
            take_word(&view->notes, xstrdup(note));
    }
}

static bool choose_column(struct view *view, const struct kind_info *kind,
                          const char *sample_type) {
    const struct profile *profile = view->profile;
    if (profile->sample_type_count == 0)
        return complain("%s: empty: it has no sample types", view->input.files[0].path);

    const char *wanted = !sample_type && kind ? default_type_of_kind(kind) : sample_type;
    view->column = wanted ? profile_find_sample_type(profile, wanted) : default_column(profile);
    if (view->column < 0)
        return refuse_sample_type(profile, wanted);
    if (!sample_type)
        fall_back_to_allocations(view);
    return true;
}

static bool subtract_base(struct view *view) {
    struct profile *profile = view->profile, *base = view->base.profile;
    if (!base)
        return true;
    profile_negate(base, BASE_LABEL, "true");
    base->duration_ns = 0;
    char *error = NULL;
    bool merged = profile_merge(profile, base, &error);
    if (!merged)
        complain("%s and %s: %s", view->input.files[0].path, view->base.files[0].path, error);
    free(error);
    profile_destroy(base);
    view->base.profile = NULL;
    return merged;
}

static void note_absent_scopes(struct view *view, const struct words *scopes) {
    for (size_t i = 0; i < scopes->count; i++) {
        const char *nearest = filter_nearest_scope(view->profile, scopes->items[i]);
        if (nearest)
            take_word(&view->notes,
                      formatted("no sample is of the scope '%s'; the nearest name is '%s'",
                                scopes->items[i], nearest));
    }
}

static bool select_samples(struct view *view, const struct filter *filter) {
    view->unfiltered_total = column_totals(view->profile, view->column).own;
    view->is_filtered = filter_is_set(filter);
    if (!view->is_filtered)
        return true;
    note_absent_scopes(view, &filter->scopes);
    struct input spans = {0};
    bool is_fine = !filter->span || input_load_beside(&spans, &view->input, "spans");
    filter_apply(filter, view->profile, spans.profile);
    input_free(&spans);
    return is_fine;
}

static bool prepare(struct view *view, const struct request *request) {
    const struct kind_info *kind = request->kind == KIND_COUNT ? NULL : &kind_table[request->kind];
    view->profile = view->input.profile;
    if (!subtract_base(view) || !choose_column(view, kind, request->sample_type))
        return false;
    symbolize(view->profile, &request->binaries, request->needs_lines, &view->notes);
    view->binary_note_count = view->notes.count;
    progress_step("adding up", view->input.files[0].path);
    dropped_frames_remove(view->profile);
    if (!select_samples(view, &request->filter))
        return false;
    view->hides_runtime = request->hides_runtime;
    if (view->hides_runtime)
        runtime_code_hide(view->profile);
    gather_facts(view, kind);
    return true;
}

/* `prof top new.heap.pprof --base old/` means the heap profile in that folder. */
static enum kind kind_of_base(const struct view *view, const struct request *request) {
    kind_set named = folder_kinds_at(view->input.files[0].path);
    return request->kind == KIND_COUNT && named ? (enum kind)__builtin_ctz(named) : request->kind;
}

bool view_load(struct view *view, const struct request *request) {
    *view = (struct view){0};
    return input_load(&view->input, &request->profiles, request->kind, &request->remote) &&
           (request->bases.count == 0 ||
            input_load(&view->base, &request->bases, kind_of_base(view, request),
                       &request->remote)) &&
           prepare(view, request);
}

bool view_load_beside(struct view *view, const struct request *request, const struct view *anchor) {
    const char *kind = kind_table[request->kind].name;
    *view = (struct view){0};
    if (!input_load_beside(&view->input, &anchor->input, kind))
        return false;
    return !view->input.profile ||
           (input_load_beside(&view->base, &anchor->base, kind) && prepare(view, request));
}

void view_free(struct view *view) {
    for (size_t i = 0; i < view->notes.count; i++)
        free(view->notes.items[i]);
    free(view->notes.items);
    free(view->kind);
    input_free(&view->input);
    input_free(&view->base);
}

int view_show(const struct request *request, bool (*show)(const struct view *view, void *context),
              void *context) {
    struct view view;
    bool is_done = view_load(&view, request) && show(&view, context);
    progress_end();
    view_free(&view);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
