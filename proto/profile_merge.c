#include "proto/profile_merge.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "proto/format.h"
#include "proto/id_index.h"
#include "proto/unit.h"

enum { MAPPING_SIZE_ROUNDING = 4096 };

/* A sample type that both profiles have, and what brings each one's values to the finer unit. */
struct shared_column {
    size_t in_into, in_from;
    int64_t into_factor, from_factor;
};

struct merge {
    struct profile *into;
    const struct profile *from;
    struct shared_column *columns;
    size_t column_count;
    /* What each index or id of `from` has become in `into`. */
    profile_string *strings;
    uint32_t *mapping_ids, *function_ids, *location_ids;
};

static int64_t scale(int64_t value, int64_t factor) {
    int64_t product;
    if (__builtin_mul_overflow(value, factor, &product))
        return value < 0 ? -INT64_MAX : INT64_MAX;
    return product;
}

/* Says whether two types measure the same thing, and if so fills in the factors. */
static bool match_types(const struct merge *merge, struct profile_value_type into_type,
                        struct profile_value_type from_type, struct shared_column *column) {
    const char **into_strings = merge->into->strings, **from_strings = merge->from->strings;
    if (strcmp(into_strings[into_type.type], from_strings[from_type.type]) != 0)
        return false;
    const char *into_name = into_strings[into_type.unit], *from_name = from_strings[from_type.unit];
    struct unit into_unit = unit_from_name(into_name), from_unit = unit_from_name(from_name);
    if (into_unit.dimension != from_unit.dimension ||
        (into_unit.dimension == UNIT_OTHER && strcmp(into_name, from_name) != 0))
        return false;
    int64_t finer = MIN(into_unit.factor, from_unit.factor);
    column->into_factor = into_unit.factor / finer;
    column->from_factor = from_unit.factor / finer;
    return true;
}

static void find_shared_columns(struct merge *merge) {
    const struct profile *into = merge->into, *from = merge->from;
    merge->columns = XNEWVEC(struct shared_column, into->sample_type_count);
    bool *taken = XCNEWVEC(bool, from->sample_type_count);
    for (size_t i = 0; i < into->sample_type_count; i++) {
        for (size_t j = 0; j < from->sample_type_count; j++) {
            struct shared_column column = {.in_into = i, .in_from = j};
            if (!taken[j] &&
                match_types(merge, into->sample_types[i], from->sample_types[j], &column)) {
                merge->columns[merge->column_count++] = column;
                taken[j] = true;
                break;
            }
        }
    }
    free(taken);
}

static char *describe_kind(const struct profile *profile) {
    const char **strings = profile->strings;
    char *text = xstrdup(profile->sample_type_count ? "" : "no sample types");
    for (size_t i = 0; i < profile->sample_type_count; i++) {
        struct profile_value_type type = profile->sample_types[i];
        text =
            reconcat(text, text, i ? ", " : "", strings[type.type], "/", strings[type.unit], NULL);
    }
    if (profile->period_type.type == 0)
        return text;
    return reconcat(text, text, "; sampled by ", strings[profile->period_type.type], "/",
                    strings[profile->period_type.unit], NULL);
}

static char *describe_mismatch(const struct profile *into, const struct profile *from) {
    char *into_kind = describe_kind(into), *from_kind = describe_kind(from);
    char *text =
        formatted("cannot merge profiles of different kinds: (%s) and (%s)", into_kind, from_kind);
    free(into_kind);
    free(from_kind);
    return text;
}

static void merge_strings(struct merge *merge) {
    merge->strings = XNEWVEC(profile_string, merge->from->string_count);
    for (size_t i = 0; i < merge->from->string_count; i++)
        merge->strings[i] = profile_add_string(merge->into, merge->from->strings[i]);
}

/* Columns only move to the left, so this can be done in place. */
static void keep_shared_columns(struct merge *merge) {
    struct profile *into = merge->into;
    for (size_t i = 0; i < merge->column_count; i++) {
        const struct shared_column *column = &merge->columns[i];
        if (column->in_into == i && column->into_factor == 1)
            continue;
        into->sample_types[i] = into->sample_types[column->in_into];
        if (column->into_factor != 1)
            into->sample_types[i].unit =
                merge->strings[merge->from->sample_types[column->in_from].unit];
        for (size_t j = 0; j < into->sample_count; j++) {
            int64_t *values = into->samples[j].values;
            values[i] = scale(values[column->in_into], column->into_factor);
        }
    }
    into->sample_type_count = merge->column_count;
}

static void merge_header(struct merge *merge, const struct shared_column *period) {
    struct profile *into = merge->into;
    const struct profile *from = merge->from;
    if (period->into_factor != 1)
        into->period_type.unit = merge->strings[from->period_type.unit];
    into->period =
        MAX(scale(into->period, period->into_factor), scale(from->period, period->from_factor));
    if (into->time_ns == 0 || (from->time_ns != 0 && from->time_ns < into->time_ns))
        into->time_ns = from->time_ns;
    into->duration_ns = profile_value_sum(into->duration_ns, from->duration_ns);

    if (into->default_sample_type == 0)
        into->default_sample_type = merge->strings[from->default_sample_type];
    if (profile_find_sample_type(into, into->strings[into->default_sample_type]) < 0)
        into->default_sample_type = 0;
    for (size_t i = 0; i < from->comment_count; i++)
        profile_add_comment(into, from->strings[from->comments[i]]);
}

struct mapping_identity {
    uint64_t name, file_offset, pages;
};

static struct mapping_identity identify(const struct profile_mapping *mapping) {
    return (struct mapping_identity){
        .name = mapping->build_id ? mapping->build_id : mapping->filename,
        .file_offset = mapping->file_offset,
        .pages = howmany(mapping->limit - mapping->start, MAPPING_SIZE_ROUNDING),
    };
}

static bool has_identity(const void *owner, uint32_t id, const void *wanted) {
    const struct profile *profile = owner;
    struct mapping_identity identity = identify(&profile->mappings[id - 1]);
    return memcmp(&identity, wanted, sizeof identity) == 0;
}

static uint32_t intern_identity(htab_t index, const struct profile *profile,
                                const struct profile_mapping *mapping, uint32_t new_id) {
    struct mapping_identity identity = identify(mapping);
    struct id_query query = {XXH3_64bits(&identity, sizeof identity), has_identity, profile,
                             &identity};
    return id_index_intern(index, &query, new_id);
}

static void merge_mappings(struct merge *merge) {
    struct profile *into = merge->into;
    htab_t index = id_index_create();
    for (size_t i = 0; i < into->mapping_count; i++)
        intern_identity(index, into, &into->mappings[i], i + 1);

    merge->mapping_ids = XCNEWVEC(uint32_t, merge->from->mapping_count + 1);
    for (size_t i = 0; i < merge->from->mapping_count; i++) {
        struct profile_mapping mapping = merge->from->mappings[i];
        mapping.filename = merge->strings[mapping.filename];
        mapping.build_id = merge->strings[mapping.build_id];
        uint32_t id = intern_identity(index, into, &mapping, into->mapping_count + 1);
        if (id > into->mapping_count)
            profile_add_mapping(into, &mapping);
        merge->mapping_ids[i + 1] = id;
    }
    htab_delete(index);
}

static void merge_functions(struct merge *merge) {
    merge->function_ids = XCNEWVEC(uint32_t, merge->from->function_count + 1);
    for (size_t i = 0; i < merge->from->function_count; i++) {
        struct profile_function function = merge->from->functions[i];
        function.name = merge->strings[function.name];
        function.system_name = merge->strings[function.system_name];
        function.filename = merge->strings[function.filename];
        merge->function_ids[i + 1] = profile_add_function(merge->into, &function);
    }
}

static uint32_t merge_location(struct merge *merge, struct profile_location location) {
    if (location.mapping_id != 0) {
        uint64_t offset = location.address - merge->from->mappings[location.mapping_id - 1].start;
        location.mapping_id = merge->mapping_ids[location.mapping_id];
        location.address = merge->into->mappings[location.mapping_id - 1].start + offset;
    }
    struct profile_line *lines = XNEWVEC(struct profile_line, location.line_count);
    for (uint32_t i = 0; i < location.line_count; i++) {
        lines[i] = location.lines[i];
        lines[i].function_id = merge->function_ids[lines[i].function_id];
    }
    location.lines = lines;
    uint32_t id = profile_add_location(merge->into, &location);
    free(lines);
    return id;
}

static void merge_locations(struct merge *merge) {
    merge->location_ids = XCNEWVEC(uint32_t, merge->from->location_count + 1);
    for (size_t i = 0; i < merge->from->location_count; i++)
        merge->location_ids[i + 1] = merge_location(merge, merge->from->locations[i]);
}

static void merge_sample(struct merge *merge, struct profile_sample sample) {
    uint32_t *stack = XNEWVEC(uint32_t, sample.location_count);
    for (uint32_t i = 0; i < sample.location_count; i++)
        stack[i] = merge->location_ids[sample.location_ids[i]];

    struct profile_label *labels = XNEWVEC(struct profile_label, sample.label_count);
    for (uint32_t i = 0; i < sample.label_count; i++) {
        labels[i] = sample.labels[i];
        labels[i].key = merge->strings[labels[i].key];
        labels[i].text = merge->strings[labels[i].text];
        labels[i].unit = merge->strings[labels[i].unit];
    }

    int64_t *values = XNEWVEC(int64_t, merge->column_count);
    for (size_t i = 0; i < merge->column_count; i++)
        values[i] = scale(sample.values[merge->columns[i].in_from], merge->columns[i].from_factor);

    sample.location_ids = stack;
    sample.labels = labels;
    sample.values = values;
    profile_add_sample(merge->into, &sample);
    free(stack);
    free(labels);
    free(values);
}

bool profile_merge(struct profile *into, const struct profile *from, char **error) {
    struct merge merge = {.into = into, .from = from};
    struct shared_column period;
    find_shared_columns(&merge);
    if (merge.column_count == 0 ||
        !match_types(&merge, into->period_type, from->period_type, &period)) {
        *error = describe_mismatch(into, from);
        free(merge.columns);
        return false;
    }

    merge_strings(&merge);
    keep_shared_columns(&merge);
    merge_header(&merge, &period);
    merge_mappings(&merge);
    merge_functions(&merge);
    merge_locations(&merge);
    for (size_t i = 0; i < from->sample_count; i++)
        merge_sample(&merge, from->samples[i]);

    free(merge.columns);
    free(merge.strings);
    free(merge.mapping_ids);
    free(merge.function_ids);
    free(merge.location_ids);
    return true;
}
