/* The GOT slots through which one object calls a function. Addresses are the file's own. */
#pragma once

#include "preload/symbols/object.h"

struct import_slot {
    uint64_t address, relocation_address, relocation_info;
    bool is_plt_slot;
};

struct imports {
    /* From malloc. Only those that are used for nothing but calls, so that whatever is put in them
     * cannot be told from the function. */
    struct import_slot *slots;
    size_t slot_count;
    bool is_imported;      /* It uses the function, and does not define it. */
    bool takes_address;    /* So it may make calls that pass none of those slots. */
    bool plt_is_canonical; /* All other objects take its PLT stub for the function's address. */
};

/* `name` as for function_is_named. */
struct imports imports_find(struct object *object, const char *name);
