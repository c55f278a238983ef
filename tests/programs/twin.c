/* Built twice, into libraries that differ only in a function's name. */
#include "tests/programs/clocks.h"

DISTINCT static void NAME(void (*function)(void)) {
    function();
}

void (*const entry)(void (*function)(void)) = NAME;
