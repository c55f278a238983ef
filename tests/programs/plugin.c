/* A library for odd_frames to load. Its constructor allocates, for when it is preloaded instead. */
#include "tests/programs/clocks.h"

#include <stdlib.h>

void *plugin_state;

__attribute__((constructor)) DISTINCT static void plugin_start(void) {
    plugin_state = malloc(4321);
}

DISTINCT void plugin_call_back(void (*function)(void)) {
    function();
}
