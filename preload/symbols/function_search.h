/* From the name of a function to its code.
 *
 * A name is the linker's, the demangled one that profiles show, or LIBRARY+0xSTART. Addresses are
 * the file's own. */
#pragma once

#include "preload/symbols/demangle.h"
#include "preload/symbols/object.h"

struct function_piece {
    uint64_t start, end;
    bool is_entry; /* Calls come to its start, as they do not to a part that was split off. */
};

/* All overloads, clones and parts. Returns their number; `*pieces` is from malloc. */
size_t function_search(struct object *object, const char *name, struct function_piece **pieces);

/* Whether a linker's symbol goes by this name. */
bool function_is_named(const char *symbol, const char *name);

void function_shown_name(const char *symbol, char name[DEMANGLED_NAME_SIZE]);

/* False unless the name is LIBRARY+0xADDRESS for this object. */
bool function_parse_address(const struct object *object, const char *name, uint64_t *address);
