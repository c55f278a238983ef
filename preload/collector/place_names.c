#include "preload/collector/place_names.h"

#include <inttypes.h>
#include <stdio.h>

const char *place_lock_name(const struct module *module, place where, enum symbol_detail detail,
                            char name[LOCK_NAME_SIZE]) {
    uint64_t address = place_address(where), offset = 0;
    const char *symbol =
        module && detail != SYMBOLS_NONE
            ? object_describe_data(module->binary->object, address - module->load_bias, &offset)
            : NULL;
    if (!symbol)
        snprintf(name, LOCK_NAME_SIZE, "0x%" PRIx64, address);
    else if (offset)
        snprintf(name, LOCK_NAME_SIZE, "%s+0x%" PRIx64, symbol, offset);
    else
        snprintf(name, LOCK_NAME_SIZE, "%s", symbol);
    return name;
}

const struct code_segment *place_code_segment(const struct module *module, place where) {
    uint64_t address = place_address(where);
    for (size_t i = 0; module && i < module->segment_count; i++)
        if (address >= module->segments[i].start && address < module->segments[i].limit)
            return &module->segments[i];
    return NULL;
}
