/* Allocates 2 GiB at each of several sites, in blocks from tiny to larger than the sampling rate,
 * and keeps the last site's without touching them. */
#include "tests/programs/clocks.h"

#include <stdlib.h>

#define EACH_BYTES (INT64_C(2) << 30)

static void *volatile block;

static inline __attribute__((always_inline)) void churn(size_t size, int64_t bytes) {
    for (; bytes > 0; bytes -= size) {
        block = malloc(size);
        free(block);
    }
}

DISTINCT static void tiny_blocks(void) {
    churn(64, EACH_BYTES);
}

DISTINCT static void blocks_near_the_rate(void) {
    churn(512 << 10, EACH_BYTES);
}

DISTINCT static void huge_blocks(void) {
    churn(16 << 20, EACH_BYTES);
}

DISTINCT static void first_of_a_pair(void) {
    churn(255 << 10, 1);
}

DISTINCT static void second_of_a_pair(void) {
    churn(1 << 10, 1);
}

DISTINCT static void kept_blocks(void) {
    for (int64_t bytes = 0; bytes < EACH_BYTES; bytes += 256 << 10)
        block = malloc(256 << 10);
}

int main(void) {
    tiny_blocks();
    blocks_near_the_rate();
    huge_blocks();
    /* A fixed stride of 512K would always hit the same one of these. */
    for (int64_t bytes = 0; bytes < EACH_BYTES; bytes += 1 << 10) {
        if (bytes % (255 << 10) == 0)
            first_of_a_pair();
        second_of_a_pair();
    }
    kept_blocks();
    return 0;
}
