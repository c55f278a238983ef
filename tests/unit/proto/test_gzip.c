#include "tests/unit/proto/example.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "proto/gzip.h"

enum { MIB = 1 << 20 };

static uint8_t *compress_bytes(const void *bytes, size_t size, size_t *compressed_size) {
    struct gzip_writer *writer = gzip_writer_create();
    gzip_write(writer, bytes, size);
    return gzip_writer_finish(writer, compressed_size);
}

static void noise_survives_up_to_the_limit(void **state) {
    (void)state;
    uint8_t *noise = xmalloc(MIB + 1);
    unsigned seed = 1;
    for (size_t i = 0; i <= MIB; i++)
        noise[i] = rand_r(&seed);
    size_t size, inflated_size;
    char *error;
    uint8_t *gzipped = compress_bytes(noise, MIB + 1, &size);
    uint8_t *inflated = gzip_inflate(gzipped, size, MIB + 1, &inflated_size, &error);
    assert_int_equal(inflated_size, MIB + 1);
    assert_memory_equal(inflated, noise, MIB + 1);

    assert_null(gzip_inflate(gzipped, size, MIB, &inflated_size, &error));
    assert_string_equal(error, "too large: it inflates to more than 1 MiB");
    free(error);
    free(inflated);
    free(gzipped);
    free(noise);
}

static void all_members_are_read_and_checked(void **state) {
    (void)state;
    size_t size, inflated_size;
    char *error;
    uint8_t *member = compress_bytes("abc", 3, &size);
    uint8_t *twice = xmemdup(member, size, 2 * size);
    memcpy(twice + size, member, size);
    uint8_t *inflated = gzip_inflate(twice, 2 * size, MIB, &inflated_size, &error);
    assert_int_equal(inflated_size, 6);
    assert_memory_equal(inflated, "abcabc", 6);

    twice[2 * size - 5] ^= 1; /* In the checksum. */
    assert_null(gzip_inflate(twice, 2 * size, MIB, &inflated_size, &error));
    assert_non_null(strstr(error, "corrupt"));
    free(error);
    free(inflated);
    free(twice);
    free(member);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_survives_up_to_the_limit),
        cmocka_unit_test(all_members_are_read_and_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
