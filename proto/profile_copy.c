#include "proto/profile_copy.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

struct profile *profile_create_like(const struct profile *from) {
    struct profile *profile = profile_create();
    const char **strings = from->strings;
    for (size_t i = 0; i < from->sample_type_count; i++)
        profile_add_sample_type(profile, strings[from->sample_types[i].type],
                                strings[from->sample_types[i].unit]);
    profile->period_type.type = profile_add_string(profile, strings[from->period_type.type]);
    profile->period_type.unit = profile_add_string(profile, strings[from->period_type.unit]);
    profile->default_sample_type = profile_add_string(profile, strings[from->default_sample_type]);
    profile->period = from->period;
    profile->time_ns = from->time_ns;
    profile->duration_ns = from->duration_ns;
    return profile;
}

uint32_t profile_copy_mapping(struct profile *into, const struct profile *from,
                              struct profile_mapping mapping) {
    mapping.filename = profile_add_string(into, from->strings[mapping.filename]);
    mapping.build_id = profile_add_string(into, from->strings[mapping.build_id]);
    return profile_add_mapping(into, &mapping);
}

uint32_t profile_copy_location(struct profile *into, const struct profile *from,
                               struct profile_location location) {
    struct profile_line *lines = XNEWVEC(struct profile_line, location.line_count);
    for (uint32_t i = 0; i < location.line_count; i++) {
        lines[i] = location.lines[i];
        const struct profile_function *function = &from->functions[lines[i].function_id - 1];
        lines[i].function_id = profile_add_named_function(
            into, from->strings[function->name], from->strings[function->system_name],
            from->strings[function->filename], function->start_line);
    }
    location.lines = lines;
    uint32_t id = profile_add_location(into, &location);
    free(lines);
    return id;
}

void profile_add_stand_in(struct profile *profile, const char *name, uint64_t address,
                          int64_t *values) {
    struct profile_line line = {profile_add_named_function(profile, name, name, "", 0), 0};
    uint32_t id = profile_add_location(profile, &(struct profile_location){address, 0, 1, &line});
    profile_add_sample(profile, &(struct profile_sample){1, 0, &id, NULL, values});
}
