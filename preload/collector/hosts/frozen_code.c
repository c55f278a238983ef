#include "preload/collector/hosts/frozen_code.h"

#include "preload/collector/hosts/jit_maps.h"
#include "proto/array.h"

#include <stdlib.h>

struct frozen_code frozen_code_take(struct image *image, struct jit_map *jit_map) {
    size_t count = image->module_count;
    return (struct frozen_code){
        .image = image_use(image),
        .modules = count ? XDUPVEC(struct module *, image->modules, count) : NULL,
        .module_count = count,
        .jit_map = jit_map,
    };
}

void frozen_code_release(struct frozen_code *code) {
    image_release(code->image);
    jit_map_release(code->jit_map);
    free(code->modules);
}

void frozen_code_begin_reading(const struct frozen_code *code) {
    for (size_t i = 0; i < code->module_count; i++)
        binary_begin_reading(code->modules[i]->binary);
}

void frozen_code_end_reading(const struct frozen_code *code) {
    for (size_t i = 0; i < code->module_count; i++)
        binary_end_reading(code->modules[i]->binary);
}
