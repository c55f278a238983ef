#include "tests/unit/proto/example.h"

static uint32_t add_function(struct profile *profile, const char *name, const char *symbol) {
    struct profile_function function = {.start_line = 7};
    function.name = profile_add_string(profile, name);
    function.system_name = profile_add_string(profile, symbol);
    function.filename = profile_add_string(profile, "app.cc");
    return profile_add_function(profile, &function);
}

static uint32_t add_mapping(struct profile *profile, uint64_t start) {
    struct profile_mapping mapping = {.start = start, .limit = start + 0x2000, .file_offset = 4096};
    mapping.filename = profile_add_string(profile, "/bin/app");
    mapping.build_id = profile_add_string(profile, "abcdef");
    mapping.has_functions = mapping.has_line_numbers = true;
    return profile_add_mapping(profile, &mapping);
}

struct profile *example_profile(uint64_t load_address) {
    struct profile *profile = profile_create();
    profile_add_sample_type(profile, "samples", "count");
    profile_add_sample_type(profile, "cpu", "nanoseconds");
    profile->period_type = profile->sample_types[1];
    profile->default_sample_type = profile->sample_types[1].type;
    profile->period = 10000000;
    profile->time_ns = 5000;
    profile->duration_ns = 700;
    profile->drop_frames = profile_add_string(profile, "drop.*");
    profile->keep_frames = profile_add_string(profile, "keep.*");
    profile_add_comment(profile, "command: app");
    profile_add_comment(profile, "note: short");

    uint32_t mapping = add_mapping(profile, load_address);
    struct profile_line outer = {add_function(profile, "main", "main"), 10}, inner[2];
    inner[0] = (struct profile_line){add_function(profile, "step", "_Z4stepv"), 20};
    inner[1] = (struct profile_line){add_function(profile, "work", "_Z4workv"), 30};
    struct profile_location locations[] = {
        {load_address + 0x10, mapping, 2, inner},
        {load_address + 0x20, mapping, 1, &outer},
        {0x77, 0, 0, NULL},
    };
    for (size_t i = 0; i < 3; i++)
        profile_add_location(profile, &locations[i]);

    struct profile_label labels[2] = {{0}, {.number = -42}};
    labels[0].key = profile_add_string(profile, "thread");
    labels[0].text = profile_add_string(profile, "worker");
    labels[1].key = profile_add_string(profile, "offset");
    labels[1].unit = profile_add_string(profile, "bytes");
    struct profile_sample samples[] = {
        {2, 2, (uint32_t[]){1, 2}, labels, (int64_t[]){3, 30000000}},
        {2, 0, (uint32_t[]){3, 2}, NULL, (int64_t[]){1, 10000000}},
    };
    profile_add_sample(profile, &samples[0]);
    profile_add_sample(profile, &samples[1]);
    return profile;
}
