#include "preload/collector/output/code_names.h"

#include "proto/conventions.h"

#include <inttypes.h>
#include <stdio.h>

struct code_names code_names_begin(const struct frozen_code *code, enum symbol_detail detail) {
    struct code_names names = {.code = code, .detail = detail};
    struct jit_map *jit_map = code->jit_map;
    if (!jit_map || detail == SYMBOLS_NONE)
        return names;
    names.jit = jit_map;
    if (!perf_map_update(jit_map->names))
        names.note =
            COMMENT_NOTE "the perf map is too large to read whole, so newer JIT code has no name "
                         "or that of the code it replaced";
    return names;
}

const struct module *code_names_module(const struct code_names *names, place where) {
    size_t number = place_module_number(where);
    return number && number <= names->code->module_count ? names->code->modules[number - 1] : NULL;
}

const struct code_segment *code_names_segment(const struct code_names *names, place where) {
    const struct module *module = code_names_module(names, where);
    uint64_t address = place_address(where);
    for (size_t i = 0; module && i < module->segment_count; i++)
        if (address >= module->segments[i].start && address < module->segments[i].limit)
            return &module->segments[i];
    return NULL;
}

static place original_of(const struct code_names *names, place where) {
    if (!names->jit || place_module_number(where) || perf_map_find(names->jit->names, where))
        return where;
    place original = code_copies_original(&names->jit->copies, where);
    return original ? original : where;
}

size_t code_names_describe(const struct code_names *names, place where,
                           struct source_frame frames[OBJECT_MAX_INLINE_DEPTH]) {
    where = original_of(names, where);
    uint64_t address = place_address(where);
    const char *name = names->jit ? perf_map_find(names->jit->names, address) : NULL;
    if (code_names_segment(names, where)) {
        if (names->detail == SYMBOLS_NONE)
            return 0;
        /* A map may list code in a module too, as node's does its builtins. It only fills gaps
         * there: it is never told when a library takes the place of generated code. */
        const struct module *module = code_names_module(names, where);
        struct object *object = module->binary->object;
        uint64_t file_address = address - module->load_bias;
        if (!name || object_names_code(object, file_address))
            return object_describe_code(object, file_address, names->detail == SYMBOLS_FULL,
                                        frames);
    }
    name = name ? name : UNKNOWN_CODE;
    frames[0] = (struct source_frame){.name = name, .system_name = name, .file = ""};
    return 1;
}

void code_names_lock(const struct code_names *names, place where, char name[LOCK_NAME_SIZE]) {
    const struct module *module = code_names_module(names, where);
    uint64_t address = place_address(where), offset = 0;
    const char *symbol =
        module && names->detail != SYMBOLS_NONE
            ? object_describe_data(module->binary->object, address - module->load_bias, &offset)
            : NULL;
    if (!symbol)
        snprintf(name, LOCK_NAME_SIZE, "0x%" PRIx64, address);
    else if (offset)
        snprintf(name, LOCK_NAME_SIZE, "%s+0x%" PRIx64, symbol, offset);
    else
        snprintf(name, LOCK_NAME_SIZE, "%s", symbol);
}
