#include "cli/push/trimming.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/complain.h"
#include "proto/array.h"
#include "proto/pprof_writer.h"
#include "proto/profile_copy.h"
#include "proto/profile_merge.h"

#define REST_FRAME "[small stacks]"

/* Pyroscope's defaults. The bytes are uncompressed, and leave room in its burst of 2 MiB. */
enum { MOST_SAMPLES = 16000, MOST_BYTES = 3 << 19 };

static uint32_t copy_location(struct profile *into, const struct profile *from, uint32_t id) {
    struct profile_location location = from->locations[id - 1];
    if (location.mapping_id)
        location.mapping_id =
            profile_copy_mapping(into, from, from->mappings[location.mapping_id - 1]);
    return profile_copy_location(into, from, location);
}

/* Has only what the first `kept` samples use, and one sample for the rest. */
static struct profile *rebuild(const struct profile *from, const struct profile_sample *samples,
                               size_t kept, struct series *series) {
    struct profile *into = profile_create_like(from);
    if (from->mapping_count) /* The executable stays first. */
        profile_copy_mapping(into, from, from->mappings[0]);
    uint32_t *location_ids = XCNEWVEC(uint32_t, from->location_count + 1);
    for (const struct profile_sample *sample = samples; sample < samples + kept; sample++) {
        uint32_t *stack = XNEWVEC(uint32_t, sample->location_count);
        for (uint32_t i = 0; i < sample->location_count; i++) {
            uint32_t id = sample->location_ids[i];
            if (!location_ids[id])
                location_ids[id] = copy_location(into, from, id);
            stack[i] = location_ids[id];
        }
        struct profile_label labels[MOST_SAMPLE_KEYS];
        uint32_t label_count = series_pick_labels(series, into, from, sample, labels);
        profile_add_sample(into, &(struct profile_sample){sample->location_count, label_count,
                                                          stack, labels, sample->values});
        free(stack);
    }
    for (size_t i = kept; i < from->sample_count; i++)
        profile_add_stand_in(into, REST_FRAME, 0, samples[i].values);
    free(location_ids);
    return into;
}

struct column_totals {
    size_t count;
    double *totals;
};

/* The sum of its shares of the columns. */
static double weight_of(const struct profile_sample *sample, const struct column_totals *columns) {
    double weight = 0;
    for (size_t i = 0; i < columns->count; i++)
        weight += (double)sample->values[i] / fmax(columns->totals[i], 1);
    return weight;
}

static int heavier_first(const void *a, const void *b, void *columns) {
    return ARRAY_ORDER(weight_of(b, columns), weight_of(a, columns));
}

static struct profile_sample *sorted_samples(const struct profile *profile) {
    struct column_totals columns = {profile->sample_type_count,
                                    XCNEWVEC(double, profile->sample_type_count)};
    for (size_t i = 0; i < profile->sample_count; i++)
        for (size_t j = 0; j < columns.count; j++)
            columns.totals[j] += (double)profile->samples[i].values[j];
    struct profile_sample *samples =
        XDUPVEC(struct profile_sample, profile->samples, profile->sample_count);
    qsort_r(samples, profile->sample_count, sizeof *samples, heavier_first, &columns);
    free(columns.totals);
    return samples;
}

static bool encode_if_it_fits(const struct profile *profile, struct upload *upload) {
    if (profile->sample_count > MOST_SAMPLES)
        return false;
    free(upload->pprof);
    upload->pprof = pprof_encode(profile, &upload->size);
    uint32_t inflated_size; /* A gzip file ends with it. */
    memcpy(&inflated_size, upload->pprof + upload->size - sizeof inflated_size,
           sizeof inflated_size);
    return le32toh(inflated_size) <= MOST_BYTES;
}

static void encode_heaviest(const struct profile *whole, struct series *series,
                            struct upload *upload) {
    static kind_set explained;
    struct profile_sample *samples = sorted_samples(whole);
    size_t kept = MIN(whole->sample_count, MOST_SAMPLES);
    for (bool fits = false; !fits && kept;) {
        kept = kept * 3 / 4;
        struct profile *part = rebuild(whole, samples, kept, series);
        fits = encode_if_it_fits(part, upload);
        profile_destroy(part);
    }
    free(samples);
    if (!kinds_have(explained, upload->kind))
        complain("%s has more than the server takes; all but %zu of %zu stacks show as " REST_FRAME,
                 kind_table[upload->kind].name, kept, whole->sample_count);
    explained |= 1u << upload->kind;
}

void trim_for_upload(const struct profile *recorded, struct series *series, struct upload *upload) {
    /* Merging makes one of a library that each process has loaded elsewhere. */
    struct profile *merged = profile_create_like(recorded);
    profile_merge(merged, recorded, &(char *){NULL});
    merged->time_ns = upload->from_ns;
    merged->duration_ns = upload->until_ns - upload->from_ns;
    struct profile *whole = rebuild(merged, merged->samples, merged->sample_count, series);
    profile_destroy(merged);
    if (!encode_if_it_fits(whole, upload))
        encode_heaviest(whole, series, upload);
    profile_destroy(whole);
}
