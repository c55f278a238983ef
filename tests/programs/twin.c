/* Built several times, into libraries that differ only in a function's name and frame size. */
#include "tests/programs/clocks.h"

DISTINCT static void NAME(void (*function)(void)) {
    volatile char frame[FRAME_BYTES];
    frame[FRAME_BYTES / 2] = 0;
    function();
    (void)frame;
}

void (*const entry)(void (*function)(void)) = NAME;
