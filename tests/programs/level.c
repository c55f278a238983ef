/* A plug-in for calls.cc, which brings in the screen library. */
#include "tests/programs/clocks.h"
#include "tests/programs/screen.h"

DISTINCT void level_draw(void) {
    screen_present(SCREEN_ARGUMENTS);
    sleep_ms(1);
}
