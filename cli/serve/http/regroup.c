#include "cli/serve/http/regroup.h"

#include <stdlib.h>
#include <string.h>

#include "proto/profile_merge.h"

#define SUM_PREFIX "alloc_"

static struct profile *create_like(const struct profile *model) {
    struct profile *profile = profile_create();
    const char **strings = model->strings;
    for (size_t i = 0; i < model->sample_type_count; i++)
        profile_add_sample_type(profile, strings[model->sample_types[i].type],
                                strings[model->sample_types[i].unit]);
    profile->period_type.type = profile_add_string(profile, strings[model->period_type.type]);
    profile->period_type.unit = profile_add_string(profile, strings[model->period_type.unit]);
    return profile;
}

/* Numeric labels are ids, which a window has and totals lack. */
static void merge_without_ids(struct profile *into, struct profile *from, bool keeps_texts) {
    for (size_t i = 0; i < from->sample_count; i++) {
        struct profile_sample *sample = &from->samples[i];
        struct profile_label *labels = (struct profile_label *)sample->labels;
        uint32_t kept = 0;
        for (uint32_t j = 0; keeps_texts && j < sample->label_count; j++)
            if (labels[j].text)
                labels[kept++] = labels[j];
        sample->label_count = kept;
    }
    char *error; /* They are of one kind. */
    if (!profile_merge(into, from, &error))
        abort();
}

struct profile *regroup_by_stack(struct profile *profile) {
    struct profile *grouped = create_like(profile);
    merge_without_ids(grouped, profile, false);
    return grouped;
}

static void negate_levels(struct profile *baseline) {
    for (size_t column = 0; column < baseline->sample_type_count; column++) {
        const char *type = baseline->strings[baseline->sample_types[column].type];
        int sign = strncmp(type, SUM_PREFIX, strlen(SUM_PREFIX)) ? -1 : 0;
        for (size_t i = 0; i < baseline->sample_count; i++)
            baseline->samples[i].values[column] *= sign;
    }
}

static bool has_changed(struct profile_sample *sample, void *context) {
    const struct profile *profile = context;
    int64_t any = 0;
    for (size_t column = 0; column < profile->sample_type_count; column++)
        any |= sample->values[column];
    return any != 0;
}

struct profile *regroup_as_delta(struct profile *window, struct profile *baseline) {
    struct profile *delta = create_like(window);
    merge_without_ids(delta, window, true);
    if (baseline) {
        negate_levels(baseline);
        baseline->comment_count = 0;
        merge_without_ids(delta, baseline, true);
    }
    profile_keep_samples(delta, has_changed, delta);
    delta->time_ns = window->time_ns + window->duration_ns;
    /* A thread dump has no duration of its own. */
    delta->duration_ns =
        window->duration_ns || !baseline ? window->duration_ns : delta->time_ns - baseline->time_ns;
    return delta;
}
