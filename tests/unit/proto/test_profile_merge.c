#include "tests/unit/proto/example.h"

#include <stdlib.h>
#include <string.h>

#include "proto/profile_merge.h"

static void merge_and_destroy(struct profile *into, struct profile *from) {
    char *error;
    assert_true(profile_merge(into, from, &error));
    profile_destroy(from);
}

static void load_address_and_path_do_not_matter(void **state) {
    (void)state;
    struct profile *into = example_profile(0x1000), *from = example_profile(0x7f0000);
    from->mappings[0].filename = profile_add_string(from, "/elsewhere/app");
    from->mappings[0].limit -= 100;
    from->time_ns = 4000;
    from->period *= 2;
    profile_add_comment(from, "another");
    merge_and_destroy(into, from);

    assert_int_equal(into->mapping_count, 1);
    assert_int_equal(into->location_count, 3);
    assert_int_equal(into->sample_count, 2);
    assert_int_equal(into->samples[0].values[1], 60000000);
    assert_int_equal(into->time_ns, 4000);
    assert_int_equal(into->duration_ns, 1400);
    assert_int_equal(into->period, 20000000);
    assert_int_equal(into->comment_count, 3);
    profile_destroy(into);
}

static void another_build_stays_apart(void **state) {
    (void)state;
    struct profile *into = example_profile(0x1000), *from = example_profile(0x1000);
    from->mappings[0].build_id = profile_add_string(from, "123456");
    merge_and_destroy(into, from);
    assert_int_equal(into->mapping_count, 2);
    assert_int_equal(into->function_count, 3);
    assert_int_equal(into->sample_count, 4);
    profile_destroy(into);
}

static struct profile *profile_of_seven(const char *type, const char *unit) {
    struct profile *profile = profile_create();
    profile_add_sample_type(profile, type, unit);
    profile->period_type = profile->sample_types[0];
    profile->period = 7;
    profile_add_sample(profile, &(struct profile_sample){.values = (int64_t[]){7}});
    return profile;
}

static void shared_types_are_kept_in_the_finer_unit(void **state) {
    (void)state;
    struct profile *into = example_profile(0x1000);
    merge_and_destroy(into, profile_of_seven("cpu", "milliseconds"));
    assert_int_equal(into->sample_type_count, 1);
    assert_int_equal(into->samples[0].values[0], 30000000);
    assert_int_equal(into->samples[2].values[0], 7000000);

    struct profile *coarse = profile_of_seven("cpu", "seconds");
    merge_and_destroy(coarse, into);
    assert_string_equal(coarse->strings[coarse->sample_types[0].unit], "nanoseconds");
    assert_int_equal(coarse->samples[0].values[0], 7007000000);
    assert_int_equal(coarse->period, 7000000000);
    profile_destroy(coarse);
}

static void different_kinds_are_refused(void **state) {
    (void)state;
    static const char *const kinds[][2] = {
        {"wall", "nanoseconds"}, {"cpu", "bytes"}, {"samples", "count"}};
    struct profile *into = example_profile(0x1000);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        struct profile *from = profile_of_seven(kinds[i][0], kinds[i][1]);
        char *error;
        assert_false(profile_merge(into, from, &error));
        assert_non_null(strstr(error, "different kinds: (samples/count, cpu/nanoseconds"));
        assert_int_equal(into->sample_type_count, 2);
        assert_int_equal(into->sample_count, 2);
        free(error);
        profile_destroy(from);
    }
    profile_destroy(into);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(load_address_and_path_do_not_matter),
        cmocka_unit_test(another_build_stays_apart),
        cmocka_unit_test(shared_types_are_kept_in_the_finer_unit),
        cmocka_unit_test(different_kinds_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
