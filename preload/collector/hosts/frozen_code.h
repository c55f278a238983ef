/* A host's code as it was at one moment, for the writer's thread to name while the main thread goes
 * on. Taken and released on the main thread. */
#pragma once

#include "preload/collector/code/image.h"

struct jit_map;

struct frozen_code {
    struct image *image;
    struct module **modules; /* The image's own array may move. */
    size_t module_count;
    struct jit_map *jit_map; /* NULL if it has none. */
};

/* Takes over the use of `jit_map`. */
struct frozen_code frozen_code_take(struct image *image, struct jit_map *jit_map);
void frozen_code_release(struct frozen_code *code);

/* For the writer's thread, around every use of the binaries. */
void frozen_code_begin_reading(const struct frozen_code *code);
void frozen_code_end_reading(const struct frozen_code *code);
