#include "cli/serve/http/regroup.h"

#include "proto/profile_copy.h"
#include "proto/profile_merge.h"

#include <stdlib.h>
#include <string.h>

#define SUM_PREFIX "alloc_"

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
    struct profile *grouped = profile_create_like(profile);
    merge_without_ids(grouped, profile, false);
    grouped->duration_ns = profile->duration_ns; /* A merge adds them up. */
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
    struct profile *delta = profile_create_like(window);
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
