/* A plug-in for calls.cc, which brings in the screen library. */
#include "tests/programs/clocks.h"
#include "tests/programs/screen.h"

#include <stdlib.h>

/* Runs before this library's _init, so that a stack can pass through the library first. */
void screen_is_ready(void) {
    void *volatile block = malloc(1);
    free(block);
}

DISTINCT void level_draw(void) {
    screen_present(SCREEN_ARGUMENTS);
    sleep_ms(1);
}
