/* A library that takes libprof.so's turn to be initialised first, and allocates. */
#include "tests/stress/cues.h"

__attribute__((constructor)) static void start(void) {
    allocate_and_free(1);
}
