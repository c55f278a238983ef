#include "proto/profile.h"

#include <libiberty/libiberty.h>
#include <libiberty/objalloc.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "proto/array.h"
#include "proto/id_index.h"
#include "proto/utf8.h"

/* objalloc stands in for obstack: libiberty and glibc each define an obstack, with the same symbols
 * and different interfaces, so a program that links both cannot use it safely. */
struct profile_storage {
    struct objalloc *arena;
    htab_t strings, comments, mappings, functions, locations, samples;
};

struct profile *profile_create(void) {
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile->storage = xmalloc(sizeof *profile->storage);
    *profile->storage = (struct profile_storage){
        .arena = objalloc_create(),
        .strings = id_index_create(),
        .comments = id_index_create(),
        .mappings = id_index_create(),
        .functions = id_index_create(),
        .locations = id_index_create(),
        .samples = id_index_create(),
    };
    if (!profile->storage->arena)
        xmalloc_failed(sizeof(struct objalloc));
    profile_add_string(profile, "");
    return profile;
}

void profile_destroy(struct profile *profile) {
    if (!profile)
        return;
    struct profile_storage *storage = profile->storage;
    objalloc_free(storage->arena);
    htab_delete(storage->strings);
    htab_delete(storage->comments);
    htab_delete(storage->mappings);
    htab_delete(storage->functions);
    htab_delete(storage->locations);
    htab_delete(storage->samples);
    free(storage);
    free(profile->strings);
    free(profile->sample_types);
    free(profile->mappings);
    free(profile->functions);
    free(profile->locations);
    free(profile->samples);
    free(profile->comments);
    free(profile);
}

static void *keep_copy(struct profile *profile, const void *bytes, size_t size) {
    if (size == 0)
        return NULL;
    void *copy = objalloc_alloc(profile->storage->arena, size);
    if (!copy)
        xmalloc_failed(size);
    return memcpy(copy, bytes, size);
}

/* Entries are hashed and compared field by field, because their padding is not initialized. */
#define HASH_FIELDS(seed, ...) \
    XXH3_64bits_withSeed((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), seed)

static bool string_equals(const void *owner, uint32_t id, const void *wanted) {
    const struct profile *profile = owner;
    return strcmp(profile->strings[id - 1], wanted) == 0;
}

profile_string profile_add_string(struct profile *profile, const char *text) {
    char *repaired = utf8_repair(text);
    if (repaired)
        text = repaired;
    size_t length = strlen(text);
    struct id_query query = {XXH3_64bits(text, length), string_equals, profile, text};
    uint32_t id = id_index_intern(profile->storage->strings, &query, profile->string_count + 1);
    if (id > profile->string_count)
        ARRAY_APPEND(profile->strings, profile->string_count, keep_copy(profile, text, length + 1));
    free(repaired);
    return id - 1;
}

profile_string profile_find_string(const struct profile *profile, const char *text) {
    struct id_query query = {XXH3_64bits(text, strlen(text)), string_equals, profile, text};
    uint32_t id = id_index_find(profile->storage->strings, &query);
    return id ? id - 1 : 0;
}

void profile_add_sample_type(struct profile *profile, const char *type, const char *unit) {
    struct profile_value_type added;
    added.type = profile_add_string(profile, type);
    added.unit = profile_add_string(profile, unit);
    ARRAY_APPEND(profile->sample_types, profile->sample_type_count, added);
}

int profile_find_sample_type(const struct profile *profile, const char *type) {
    for (size_t i = 0; i < profile->sample_type_count; i++)
        if (strcmp(profile->strings[profile->sample_types[i].type], type) == 0)
            return (int)i;
    return -1;
}

static bool comment_equals(const void *owner, uint32_t id, const void *wanted) {
    const struct profile *profile = owner;
    return profile->comments[id - 1] == *(const profile_string *)wanted;
}

void profile_add_comment(struct profile *profile, const char *text) {
    profile_string comment = profile_add_string(profile, text);
    struct id_query query = {HASH_FIELDS(0, comment), comment_equals, profile, &comment};
    uint32_t id = id_index_intern(profile->storage->comments, &query, profile->comment_count + 1);
    if (id > profile->comment_count)
        ARRAY_APPEND(profile->comments, profile->comment_count, comment);
}

static bool mapping_equals(const void *owner, uint32_t id, const void *wanted) {
    const struct profile *profile = owner;
    const struct profile_mapping *a = &profile->mappings[id - 1], *b = wanted;
    return a->start == b->start && a->limit == b->limit && a->file_offset == b->file_offset &&
           a->filename == b->filename && a->build_id == b->build_id;
}

uint32_t profile_add_mapping(struct profile *profile, const struct profile_mapping *mapping) {
    uint64_t hash = HASH_FIELDS(0, mapping->start, mapping->limit, mapping->file_offset,
                                mapping->filename, mapping->build_id);
    struct id_query query = {hash, mapping_equals, profile, mapping};
    uint32_t id = id_index_intern(profile->storage->mappings, &query, profile->mapping_count + 1);
    if (id > profile->mapping_count)
        ARRAY_APPEND(profile->mappings, profile->mapping_count, *mapping);
    return id;
}

static bool function_equals(const void *owner, uint32_t id, const void *wanted) {
    const struct profile *profile = owner;
    const struct profile_function *a = &profile->functions[id - 1], *b = wanted;
    return a->name == b->name && a->system_name == b->system_name && a->filename == b->filename &&
           a->start_line == b->start_line;
}

uint32_t profile_add_function(struct profile *profile, const struct profile_function *function) {
    uint64_t hash = HASH_FIELDS(0, function->name, function->system_name, function->filename,
                                function->start_line);
    struct id_query query = {hash, function_equals, profile, function};
    uint32_t id = id_index_intern(profile->storage->functions, &query, profile->function_count + 1);
    if (id > profile->function_count)
        ARRAY_APPEND(profile->functions, profile->function_count, *function);
    return id;
}

uint32_t profile_add_named_function(struct profile *profile, const char *name,
                                    const char *system_name, const char *filename,
                                    int64_t start_line) {
    struct profile_function function = {.start_line = start_line};
    function.name = profile_add_string(profile, name);
    function.system_name = profile_add_string(profile, system_name);
    function.filename = profile_add_string(profile, filename);
    return profile_add_function(profile, &function);
}

static bool location_equals(const void *owner, uint32_t id, const void *wanted) {
    const struct profile *profile = owner;
    const struct profile_location *a = &profile->locations[id - 1], *b = wanted;
    if (a->address != b->address || a->mapping_id != b->mapping_id ||
        a->line_count != b->line_count)
        return false;
    for (uint32_t i = 0; i < a->line_count; i++)
        if (a->lines[i].function_id != b->lines[i].function_id ||
            a->lines[i].line != b->lines[i].line)
            return false;
    return true;
}

uint32_t profile_add_location(struct profile *profile, const struct profile_location *location) {
    uint64_t hash = HASH_FIELDS(0, location->address, location->mapping_id);
    for (uint32_t i = 0; i < location->line_count; i++)
        hash = HASH_FIELDS(hash, location->lines[i].function_id, location->lines[i].line);
    struct id_query query = {hash, location_equals, profile, location};
    uint32_t id = id_index_intern(profile->storage->locations, &query, profile->location_count + 1);
    if (id > profile->location_count) {
        struct profile_location copy = *location;
        copy.lines = keep_copy(profile, copy.lines, copy.line_count * sizeof *copy.lines);
        ARRAY_APPEND(profile->locations, profile->location_count, copy);
    }
    return id;
}

void profile_set_lines(struct profile *profile, uint32_t location_id,
                       const struct profile_line *lines, uint32_t count) {
    struct profile_location *location = &profile->locations[location_id - 1];
    location->lines = keep_copy(profile, lines, count * sizeof *lines);
    location->line_count = count;
}

static bool label_equals(const struct profile_label *a, const struct profile_label *b) {
    return a->key == b->key && a->text == b->text && a->unit == b->unit && a->number == b->number;
}

static uint32_t count_label(const struct profile_sample *sample,
                            const struct profile_label *label) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < sample->label_count; i++)
        count += label_equals(&sample->labels[i], label);
    return count;
}

/* Order does not matter: Go, for one, writes the labels of a sample in any order. */
static bool labels_equal(const struct profile_sample *a, const struct profile_sample *b) {
    if (a->label_count != b->label_count)
        return false;
    for (uint32_t i = 0; i < a->label_count; i++) {
        const struct profile_label *label = &a->labels[i];
        if (!label_equals(label, &b->labels[i]) && count_label(a, label) != count_label(b, label))
            return false;
    }
    return true;
}

static bool sample_equals(const void *owner, uint32_t id, const void *wanted) {
    const struct profile *profile = owner;
    const struct profile_sample *a = &profile->samples[id - 1], *b = wanted;
    size_t stack_size = a->location_count * sizeof *a->location_ids;
    return a->location_count == b->location_count &&
           (stack_size == 0 || memcmp(a->location_ids, b->location_ids, stack_size) == 0) &&
           labels_equal(a, b);
}

static uint64_t sample_hash(const struct profile_sample *sample) {
    uint64_t hash = 0;
    if (sample->location_count > 0)
        hash = XXH3_64bits(sample->location_ids, sample->location_count * sizeof(uint32_t));
    for (uint32_t i = 0; i < sample->label_count; i++) {
        const struct profile_label *label = &sample->labels[i];
        hash += HASH_FIELDS(0, label->key, label->text, label->unit, label->number);
    }
    return hash;
}

void profile_add_sample(struct profile *profile, const struct profile_sample *sample) {
    struct id_query query = {sample_hash(sample), sample_equals, profile, sample};
    uint32_t id = id_index_intern(profile->storage->samples, &query, profile->sample_count + 1);
    if (id <= profile->sample_count) {
        int64_t *values = profile->samples[id - 1].values;
        for (size_t i = 0; i < profile->sample_type_count; i++)
            values[i] = profile_value_sum(values[i], sample->values[i]);
        return;
    }

    struct profile_sample copy = *sample;
    copy.location_ids =
        keep_copy(profile, copy.location_ids, copy.location_count * sizeof *copy.location_ids);
    copy.labels = keep_copy(profile, copy.labels, copy.label_count * sizeof *copy.labels);
    copy.values = keep_copy(profile, copy.values, profile->sample_type_count * sizeof *copy.values);
    ARRAY_APPEND(profile->samples, profile->sample_count, copy);
}

bool profile_has_sample(const struct profile *profile, const struct profile_sample *sample) {
    struct id_query query = {sample_hash(sample), sample_equals, profile, sample};
    return id_index_find(profile->storage->samples, &query) != 0;
}

static void index_samples_anew(struct profile *profile) {
    htab_empty(profile->storage->samples);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        struct id_query query = {sample_hash(sample), sample_equals, profile, sample};
        id_index_intern(profile->storage->samples, &query, i + 1);
    }
}

void profile_keep_samples(struct profile *profile,
                          bool (*keeps)(struct profile_sample *sample, void *context),
                          void *context) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->sample_count; i++)
        if (keeps(&profile->samples[i], context))
            profile->samples[kept++] = profile->samples[i];
    profile->sample_count = kept;
    index_samples_anew(profile);
}

void profile_negate(struct profile *profile, const char *key, const char *text) {
    struct profile_label mark = {.key = profile_add_string(profile, key)};
    mark.text = profile_add_string(profile, text);
    struct profile_label *labels = NULL;
    for (size_t i = 0; i < profile->sample_count; i++) {
        struct profile_sample *sample = &profile->samples[i];
        labels = XRESIZEVEC(struct profile_label, labels, sample->label_count + 1);
        for (uint32_t j = 0; j < sample->label_count; j++)
            labels[j] = sample->labels[j];
        labels[sample->label_count++] = mark;
        sample->labels = keep_copy(profile, labels, sample->label_count * sizeof *labels);
        for (size_t j = 0; j < profile->sample_type_count; j++)
            sample->values[j] = -profile_value_sum(sample->values[j], 0);
    }
    free(labels);
    index_samples_anew(profile);
}
