/* The bytes of a pprof file. What the reader accepts must hold together, read back the same once it
 * is written, and merge with itself. */
#include "tests/fuzz/fuzzer.h"

#include "proto/pprof_reader.h"
#include "proto/pprof_writer.h"
#include "proto/profile_merge.h"

static void check_references(const struct profile *profile) {
    for (size_t i = 0; i < profile->function_count; i++)
        REQUIRE(profile->functions[i].name < profile->string_count);
    for (size_t i = 0; i < profile->location_count; i++) {
        const struct profile_location *location = &profile->locations[i];
        REQUIRE(location->mapping_id <= profile->mapping_count);
        for (uint32_t j = 0; j < location->line_count; j++)
            REQUIRE(location->lines[j].function_id - 1 < profile->function_count);
    }
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        for (uint32_t j = 0; j < sample->location_count; j++)
            REQUIRE(sample->location_ids[j] - 1 < profile->location_count);
        for (uint32_t j = 0; j < sample->label_count; j++)
            REQUIRE(sample->labels[j].key < profile->string_count &&
                    sample->labels[j].text < profile->string_count);
    }
}

static struct profile *write_and_read(const struct profile *profile) {
    size_t size;
    char *error = NULL;
    uint8_t *bytes = pprof_encode(profile, &size);
    struct profile *copy = pprof_decode(bytes, size, &error);
    free(bytes);
    REQUIRE(copy && copy->sample_count == profile->sample_count);
    for (size_t i = 0; i < copy->sample_count; i++)
        for (size_t j = 0; j < copy->sample_type_count; j++)
            REQUIRE(copy->samples[i].values[j] == profile->samples[i].values[j]);
    return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *error = NULL;
    struct profile *profile = pprof_decode(bytes, size, &error);
    REQUIRE(profile ? !error : error && *error);
    if (profile) {
        check_references(profile);
        struct profile *copy = write_and_read(profile);
        profile_negate(copy, "from", "base");
        REQUIRE(profile_merge(profile, copy, &error) == (profile->sample_type_count > 0));
        check_references(profile);
        profile_destroy(copy);
    }
    profile_destroy(profile);
    free(error);
    return 0;
}
