/* How a stress program keeps step with its scenario: it works between cues, and stays alive after
 * the last one so that it and its collector can be measured. */
#pragma once

#include "tests/programs/clocks.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Answers the last cue, and waits for the next. False once stdin is closed. */
static inline bool answer_and_wait(int64_t answer) {
    char line[64];
    printf("%ld\n", answer);
    fflush(stdout);
    return fgets(line, sizeof line, stdin);
}

static inline void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "%s failed\n", what);
    exit(1);
}

/* In the caller's own code, and never optimized away. */
static inline __attribute__((always_inline)) void allocate_and_free(size_t size) {
    void *volatile block = malloc(size);
    free(block);
}
