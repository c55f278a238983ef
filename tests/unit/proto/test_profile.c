#include "tests/unit/proto/example.h"

#include <stdio.h>

#define FFFD "\xef\xbf\xbd"

static void strings_are_stored_once_and_stay_put(void **state) {
    (void)state;
    struct profile *profile = profile_create();
    assert_int_equal(profile_add_string(profile, ""), 0);
    profile_string first = profile_add_string(profile, "first");
    const char *stored = profile->strings[first];
    for (int i = 0; i < 20000; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i % 10000);
        assert_int_equal(profile_add_string(profile, text), 2 + i % 10000);
    }
    assert_ptr_equal(profile->strings[first], stored);
    profile_destroy(profile);
}

static void invalid_utf8_is_replaced(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"é€😀", "é€😀"},
        {"a\xffz", "a" FFFD "z"},
        {"cut\xe2\x82", "cut" FFFD FFFD},
        {"overlong\xc0\xaf", "overlong" FFFD FFFD},
        {"surrogate\xed\xa0\x80", "surrogate" FFFD FFFD FFFD},
        {"beyond\xf4\x90\x80\x80", "beyond" FFFD FFFD FFFD FFFD},
    };
    struct profile *profile = profile_create();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        profile_string added = profile_add_string(profile, cases[i][0]);
        assert_string_equal(profile->strings[added], cases[i][1]);
        assert_int_equal(profile_add_string(profile, cases[i][1]), added);
    }
    profile_destroy(profile);
}

static void equal_entries_share_an_id(void **state) {
    (void)state;
    struct profile *profile = example_profile(0x1000);
    struct profile_mapping mapping = profile->mappings[0];
    struct profile_function function = profile->functions[1];
    struct profile_location location = profile->locations[0];
    assert_int_equal(profile_add_mapping(profile, &mapping), 1);
    assert_int_equal(profile_add_function(profile, &function), 2);
    assert_int_equal(profile_add_location(profile, &location), 1);
    profile_add_comment(profile, "note: short");
    assert_int_equal(profile->comment_count, 2);

    mapping.start++;
    function.start_line++;
    location.line_count--;
    assert_int_equal(profile_add_mapping(profile, &mapping), 2);
    assert_int_equal(profile_add_function(profile, &function), 4);
    assert_int_equal(profile_add_location(profile, &location), 4);
    profile_destroy(profile);
}

static void samples_add_up_only_with_the_same_labels(void **state) {
    (void)state;
    struct profile *profile = example_profile(0x1000);
    struct profile_sample sample = profile->samples[0];
    struct profile_label swapped[] = {sample.labels[1], sample.labels[0]};
    sample.labels = swapped;
    sample.values = (int64_t[]){2, INT64_MAX};
    profile_add_sample(profile, &sample);
    assert_int_equal(profile->sample_count, 2);
    assert_int_equal(profile->samples[0].values[0], 5);
    assert_int_equal(profile->samples[0].values[1], INT64_MAX);

    swapped[0].number++;
    profile_add_sample(profile, &sample);
    assert_int_equal(profile->sample_count, 3);
    profile_destroy(profile);
}

static bool is_the_smaller(struct profile_sample *sample, void *context) {
    (void)context;
    return sample->values[1] < 20000000;
}

static void samples_are_still_found_after_some_were_removed_or_negated(void **state) {
    (void)state;
    struct profile *profile = example_profile(0x400000);
    profile_keep_samples(profile, is_the_smaller, NULL);
    profile_negate(profile, "from", "base");
    struct profile_sample sample = profile->samples[0];
    assert_int_equal(sample.labels[sample.label_count - 1].key,
                     profile_find_string(profile, "from"));
    assert_int_equal(profile_find_string(profile, "absent"), 0);

    sample.values = (int64_t[]){0, 1};
    profile_add_sample(profile, &sample);
    assert_int_equal(profile->sample_count, 1);
    assert_int_equal(profile->samples[0].values[1], 1 - 10000000);
    profile_destroy(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_stored_once_and_stay_put),
        cmocka_unit_test(invalid_utf8_is_replaced),
        cmocka_unit_test(equal_entries_share_an_id),
        cmocka_unit_test(samples_add_up_only_with_the_same_labels),
        cmocka_unit_test(samples_are_still_found_after_some_were_removed_or_negated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
