#include "cli/report/function_totals.h"

#include "proto/format.h"

#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

/* The frames of all locations, innermost first, each as an index into a table of names. */
struct frames {
    profile_string *names;
    size_t *end_of_location; /* By location id. The entry before it is where the location starts. */
};

static char *address_name(const struct profile *profile, const struct profile_location *location) {
    const struct profile_mapping *mapping =
        location->mapping_id ? &profile->mappings[location->mapping_id - 1] : NULL;
    if (!mapping || !mapping->filename)
        return formatted("0x%" PRIx64, location->address);
    return formatted("%s+0x%" PRIx64, lbasename(profile->strings[mapping->filename]),
                     location->address - mapping->start + mapping->file_offset);
}

static profile_string name_frame(struct profile *names, const struct profile *profile,
                                 const struct profile_location *location, uint32_t line) {
    if (line < location->line_count) {
        const struct profile_function *function =
            &profile->functions[location->lines[line].function_id - 1];
        profile_string name = function->name ? function->name : function->system_name;
        if (name)
            return profile_add_string(names, profile->strings[name]);
    }
    char *text = address_name(profile, location);
    profile_string name = profile_add_string(names, text);
    free(text);
    return name;
}

static struct frames name_frames(struct profile *names, const struct profile *profile) {
    size_t *ends = XCNEWVEC(size_t, profile->location_count + 1);
    for (size_t i = 0; i < profile->location_count; i++) {
        uint32_t line_count = profile->locations[i].line_count;
        ends[i + 1] = ends[i] + (line_count ? line_count : 1);
    }
    struct frames frames = {XCNEWVEC(profile_string, ends[profile->location_count]), ends};
    for (size_t i = 0; i < profile->location_count; i++)
        for (size_t frame = ends[i]; frame < ends[i + 1]; frame++)
            frames.names[frame] =
                name_frame(names, profile, &profile->locations[i], frame - ends[i]);
    return frames;
}

/* `rows` has one entry for each name. */
static void add_samples(struct function_total *rows, size_t row_count, const struct frames *frames,
                        const struct profile *profile, int column) {
    const size_t *ends = frames->end_of_location;
    const struct profile_sample **last_counted = XCNEWVEC(const struct profile_sample *, row_count);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        int64_t value = sample->values[column];
        for (uint32_t depth = 0; depth < sample->location_count; depth++) {
            uint32_t id = sample->location_ids[depth];
            for (size_t frame = ends[id - 1]; frame < ends[id]; frame++) {
                profile_string name = frames->names[frame];
                if (depth == 0 && frame == ends[id - 1])
                    rows[name].flat = profile_value_sum(rows[name].flat, value);
                if (last_counted[name] != sample)
                    rows[name].cum = profile_value_sum(rows[name].cum, value);
                last_counted[name] = sample;
            }
        }
    }
    free(last_counted);
}

static int larger_first(int64_t a, int64_t b) {
    return (llabs(a) < llabs(b)) - (llabs(a) > llabs(b));
}

static int compare_rows(const void *left, const void *right, void *order) {
    const struct function_total *a = left, *b = right;
    int by_flat = larger_first(a->flat, b->flat), by_cum = larger_first(a->cum, b->cum);
    if (by_cum && (*(enum function_order *)order == ORDER_BY_CUM || !by_flat))
        return by_cum;
    return by_flat ? by_flat : strcmp(a->name, b->name);
}

struct function_totals function_totals_compute(const struct profile *profile, int column,
                                               enum function_order order) {
    struct profile *names = profile_create();
    struct frames frames = name_frames(names, profile);
    struct function_total *rows = XCNEWVEC(struct function_total, names->string_count);
    add_samples(rows, names->string_count, &frames, profile, column);
    free(frames.names);
    free(frames.end_of_location);

    size_t count = 0;
    for (size_t i = 0; i < names->string_count; i++)
        if (rows[i].flat != 0 || rows[i].cum != 0)
            rows[count++] = (struct function_total){names->strings[i], rows[i].flat, rows[i].cum};
    qsort_r(rows, count, sizeof *rows, compare_rows, &order);
    return (struct function_totals){rows, count, names};
}

void function_totals_free(struct function_totals *totals) {
    free(totals->rows);
    profile_destroy(totals->names);
}
