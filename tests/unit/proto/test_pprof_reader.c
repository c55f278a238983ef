#include "tests/unit/proto/example.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "proto/gzip.h"
#include "proto/pprof_reader.h"
#include "proto/pprof_writer.h"
#include "proto/profile_merge.h"

/* Fields of Profile, as they are on the wire. */
#define STRINGS "\x32\x00\x32\x01x"
#define SAMPLE_TYPE "\x0a\x04\x08\x01\x10\x01"
#define FUNCTION_9 "\x2a\x04\x08\x09\x10\x01"
#define LOCATION_100 "\x22\x08\x08\x64\x10\x05\x22\x02\x08\x09" /* In the unknown mapping 5. */
#define LOCATION_7 "\x22\x04\x08\x07\x18\x01"
#define UNPACKED_SAMPLE "\x12\x06\x08\x07\x08\x64\x10\x03"
#define PACKED_COMMENTS "\x6a\x02\x01\x00"
#define UNKNOWN_FIELD "\xa5\x06\x01\x02\x03\x04"
#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

static void assert_refused(const uint8_t *bytes, size_t size, const char *expected) {
    char *error = NULL;
    assert_null(pprof_decode(bytes, size, &error));
    if (!strstr(error, expected))
        fail_msg("\"%s\" lacks \"%s\"", error, expected);
    free(error);
}

static uint8_t *encode_example(size_t *size) {
    struct profile *profile = example_profile(0x1000);
    uint8_t *bytes = pprof_encode(profile, size);
    profile_destroy(profile);
    return bytes;
}

static void reading_and_writing_again_changes_nothing(void **state) {
    (void)state;
    size_t size, size_again;
    char *error;
    uint8_t *bytes = encode_example(&size);
    struct profile *profile = pprof_decode(bytes, size, &error);
    assert_non_null(profile);
    uint8_t *again = pprof_encode(profile, &size_again);
    assert_int_equal(size_again, size);
    assert_memory_equal(again, bytes, size);
    profile_destroy(profile);
    free(again);
    free(bytes);
}

static void any_order_ids_and_packing_are_read(void **state) {
    (void)state;
    char *error;
    struct profile *profile =
        pprof_decode(BYTES(UNPACKED_SAMPLE UNKNOWN_FIELD LOCATION_100 LOCATION_7 PACKED_COMMENTS
                               FUNCTION_9 STRINGS SAMPLE_TYPE),
                     &error);
    assert_non_null(profile);
    assert_int_equal(profile->comment_count, 2);
    assert_int_equal(profile->samples[0].values[0], 3);
    assert_int_equal(profile->samples[0].location_ids[0], 2);
    assert_int_equal(profile->samples[0].location_ids[1], 1);
    assert_int_equal(profile->locations[0].mapping_id, 0);
    assert_int_equal(profile->locations[0].lines[0].function_id, 1);
    profile_destroy(profile);
}

static void a_nul_does_not_end_a_string(void **state) {
    (void)state;
    char *error;
    struct profile *profile = pprof_decode(BYTES("\x32\x00\x32\x03x\x00y"), &error);
    assert_non_null(profile);
    assert_string_equal(profile->strings[1], "x\xef\xbf\xbdy");
    profile_destroy(profile);
}

static void each_defect_is_named(void **state) {
    (void)state;
    assert_refused(BYTES(""), "empty");
    assert_refused(BYTES("#!/bin/sh\n"), "not a pprof profile");
    assert_refused(BYTES(SAMPLE_TYPE), "no string table");
    assert_refused(BYTES("\x32\x01x"), "first string");
    assert_refused(BYTES(STRINGS "\x68\x02"), "no string 2");
    assert_refused(BYTES(STRINGS "\x48\x01\x48\x02"), "several profiles");
    assert_refused(BYTES(STRINGS "\x2a\x00"), "function has the id 0");
    assert_refused(BYTES(STRINGS "\x2a\x01\x08"), "Function message is malformed");
    assert_refused(BYTES(STRINGS FUNCTION_9 FUNCTION_9), "two functions have the id 9");
    assert_refused(BYTES(STRINGS LOCATION_100), "no function 9");
    assert_refused(BYTES(STRINGS UNPACKED_SAMPLE), "no sample types");
    assert_refused(BYTES(STRINGS SAMPLE_TYPE UNPACKED_SAMPLE), "no location 7");
    assert_refused(BYTES(STRINGS SAMPLE_TYPE "\x12\x00"), "0 values for 1");
}

static void every_truncation_is_noticed(void **state) {
    (void)state;
    size_t size;
    uint8_t *bytes = encode_example(&size);
    for (size_t kept = 1; kept < size; kept++)
        assert_refused(bytes, kept, "truncated");
    free(bytes);
}

/* Merging and writing follow every id and index, so a sanitizer sees any that was let through. */
static void use_if_accepted(const uint8_t *bytes, size_t size) {
    char *error = NULL;
    struct profile *profile = pprof_decode(bytes, size, &error);
    assert_true(!profile != !error);
    if (profile) {
        struct profile *merged = example_profile(0x9000);
        profile_merge(merged, profile, &error);
        free(pprof_encode(merged, &size));
        profile_destroy(merged);
        profile_destroy(profile);
    }
    free(error);
}

static void random_damage_never_crashes(void **state) {
    (void)state;
    size_t size;
    char *error;
    uint8_t *gzipped = encode_example(&size);
    uint8_t *intact = gzip_inflate(gzipped, size, PPROF_MAX_BYTES, &size, &error);
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint8_t *damaged = xmemdup(intact, size, size);
        for (int i = 0; i <= round % 4; i++) {
            size_t position = rand_r(&seed) % size;
            damaged[position] = rand_r(&seed) % (round % 3 ? 256 : 8);
        }
        use_if_accepted(damaged, size);
        free(damaged);
    }
    free(intact);
    free(gzipped);
}

static void unreadable_files_give_the_reason(void **state) {
    (void)state;
    char *error;
    assert_null(pprof_read_file("/", &error));
    assert_string_equal(error, "Is a directory");
    free(error);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_and_writing_again_changes_nothing),
        cmocka_unit_test(any_order_ids_and_packing_are_read),
        cmocka_unit_test(a_nul_does_not_end_a_string),
        cmocka_unit_test(each_defect_is_named),
        cmocka_unit_test(every_truncation_is_noticed),
        cmocka_unit_test(random_damage_never_crashes),
        cmocka_unit_test(unreadable_files_give_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
