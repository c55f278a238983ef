/* A pprof profile in memory.
 *
 * Runs in the collector and in prof, never in a host. A profile touches no globals, and one thread
 * at a time may use it. Running out of memory ends the process.
 *
 * Readers use the arrays directly. Writers go through the profile_add functions, which copy their
 * arguments and return the existing entry when an equal one was added before. An id is an index
 * plus one, and 0 means none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t profile_string; /* An index into profile.strings; 0 is "". */

struct profile_value_type {
    profile_string type, unit;
};

struct profile_mapping {
    uint64_t start, limit, file_offset;
    profile_string filename, build_id;
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
};

struct profile_function {
    profile_string name, system_name, filename;
    int64_t start_line;
};

struct profile_line {
    uint32_t function_id;
    int64_t line;
};

struct profile_location {
    uint64_t address;
    uint32_t mapping_id;
    uint32_t line_count;
    const struct profile_line *lines; /* Innermost inlined call first. */
};

struct profile_label {
    profile_string key, text, unit; /* Either text, or a number with its unit. */
    int64_t number;
};

struct profile_sample {
    uint32_t location_count, label_count;
    const uint32_t *location_ids; /* Leaf first. */
    const struct profile_label *labels;
    int64_t *values; /* One for each sample type. */
};

struct profile {
    const char **strings;
    struct profile_value_type *sample_types;
    struct profile_mapping *mappings;
    struct profile_function *functions;
    struct profile_location *locations;
    struct profile_sample *samples;
    profile_string *comments;
    size_t string_count, sample_type_count, mapping_count, function_count, location_count,
        sample_count, comment_count;

    int64_t time_ns, duration_ns, period;
    struct profile_value_type period_type;
    profile_string default_sample_type, drop_frames, keep_frames;

    struct profile_storage *storage; /* Private: indexes and memory. */
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* Bytes that are not valid UTF-8 become U+FFFD, because strict readers refuse them. */
profile_string profile_add_string(struct profile *profile, const char *text);

/* Returns 0 if the profile has no such string. */
profile_string profile_find_string(const struct profile *profile, const char *text);

/* All sample types come before the first sample. */
void profile_add_sample_type(struct profile *profile, const char *type, const char *unit);
void profile_add_comment(struct profile *profile, const char *text);

/* The has_ flags play no part in equality, so they may be set in place afterwards. */
uint32_t profile_add_mapping(struct profile *profile, const struct profile_mapping *mapping);

uint32_t profile_add_function(struct profile *profile, const struct profile_function *function);
uint32_t profile_add_named_function(struct profile *profile, const char *name,
                                    const char *system_name, const char *filename,
                                    int64_t start_line);
uint32_t profile_add_location(struct profile *profile, const struct profile_location *location);

/* A sample with the same locations and labels (in any order) as an earlier one adds its values to
 * that one. */
void profile_add_sample(struct profile *profile, const struct profile_sample *sample);

/* Whether there is such an earlier one. */
bool profile_has_sample(const struct profile *profile, const struct profile_sample *sample);

/* Removes the samples that `keeps` refuses. It may point a sample to less of its stack; samples
 * that become equal so stay apart. */
void profile_keep_samples(struct profile *profile,
                          bool (*keeps)(struct profile_sample *sample, void *context),
                          void *context);

/* Gives a location other lines, and keeps its id. */
void profile_set_lines(struct profile *profile, uint32_t location_id,
                       const struct profile_line *lines, uint32_t count);

/* Negates every sample, and gives it one more label. */
void profile_negate(struct profile *profile, const char *key, const char *text);

/* Its name or, if it has none, the linker's. */
static inline const char *profile_function_name(const struct profile *profile,
                                                uint32_t function_id) {
    const struct profile_function *function = &profile->functions[function_id - 1];
    return profile->strings[function->name ? function->name : function->system_name];
}

/* "" for the id 0. */
static inline const char *profile_mapping_path(const struct profile *profile, uint32_t mapping_id) {
    return profile->strings[mapping_id ? profile->mappings[mapping_id - 1].filename : 0];
}

/* Returns a + b, held within +-INT64_MAX, so that a huge value keeps its sign and can be negated.
 */
static inline int64_t profile_value_sum(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? -INT64_MAX : INT64_MAX;
    return sum == INT64_MIN ? -INT64_MAX : sum;
}

static inline int64_t profile_value_magnitude(int64_t value) {
    return value == INT64_MIN ? INT64_MAX : value < 0 ? -value : value;
}

/* Returns the column of the first sample type of that name, or -1. */
int profile_find_sample_type(const struct profile *profile, const char *type);
