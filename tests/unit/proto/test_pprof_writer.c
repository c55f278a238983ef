#include "tests/unit/proto/example.h"

#include <stdlib.h>

#include "proto/gzip.h"
#include "proto/pprof_reader.h"
#include "proto/pprof_writer.h"
#include "proto/profile.pb-c.h"
#include "proto/wire_field.h"

static uint8_t *encode_example_inflated(size_t *size) {
    struct profile *profile = example_profile(0x1000);
    char *error;
    uint8_t *gzipped = pprof_encode(profile, size);
    uint8_t *bytes = gzip_inflate(gzipped, *size, PPROF_MAX_BYTES, size, &error);
    assert_non_null(bytes);
    free(gzipped);
    profile_destroy(profile);
    return bytes;
}

static void the_parts_read_as_one_message(void **state) {
    (void)state;
    size_t size;
    uint8_t *bytes = encode_example_inflated(&size);
    Perftools__Profiles__Profile *file = perftools__profiles__profile__unpack(NULL, size, bytes);
    assert_non_null(file);
    char **strings = file->string_table;
    assert_string_equal(strings[0], "");
    assert_string_equal(strings[file->sample_type[1]->unit], "nanoseconds");
    assert_string_equal(strings[file->period_type->type], "cpu");
    assert_string_equal(strings[file->comment[1]], "note: short");
    assert_int_equal(file->time_nanos, 5000);
    assert_int_equal(file->duration_nanos, 700);

    assert_int_equal(file->mapping[0]->id, 1);
    assert_int_equal(file->mapping[0]->memory_limit, 0x3000);
    assert_true(file->mapping[0]->has_functions && !file->mapping[0]->has_filenames);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(file->location[i]->id, i + 1);
        assert_int_equal(file->function[i]->id, i + 1);
    }
    assert_int_equal(file->location[0]->line[1]->line, 30);
    assert_string_equal(strings[file->function[1]->system_name], "_Z4stepv");
    assert_int_equal(file->sample[0]->value[1], 30000000);
    assert_string_equal(strings[file->sample[0]->label[0]->str], "worker");
    assert_int_equal(file->sample[0]->label[1]->num, -42);
    perftools__profiles__profile__free_unpacked(file, NULL);
    free(bytes);
}

static void comments_are_not_packed(void **state) {
    (void)state;
    size_t size, comment_count = 0;
    uint8_t *bytes = encode_example_inflated(&size);
    struct wire_bytes rest = {bytes, size};
    for (struct wire_field field; wire_field_next(&rest, &field);)
        comment_count += field.number == 13 && !field.is_delimited;
    assert_int_equal(comment_count, 2);
    free(bytes);
}

static void a_million_samples_survive(void **state) {
    (void)state;
    enum { COUNT = 1000000 };
    struct profile *profile = example_profile(0x1000);
    struct profile_label label = profile->samples[0].labels[1];
    struct profile_sample sample = {3, 1, (uint32_t[]){1, 1, 2}, &label, (int64_t[]){1, 10}};
    for (label.number = 0; profile->sample_count < COUNT; label.number++)
        profile_add_sample(profile, &sample);
    size_t size;
    uint8_t *bytes = pprof_encode(profile, &size);
    profile_destroy(profile);

    char *error;
    profile = pprof_decode(bytes, size, &error);
    assert_non_null(profile);
    assert_int_equal(profile->sample_count, COUNT);
    assert_int_equal(profile->samples[COUNT - 1].labels[0].number, label.number - 1);
    profile_destroy(profile);
    free(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_read_as_one_message),
        cmocka_unit_test(comments_are_not_packed),
        cmocka_unit_test(a_million_samples_survive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
