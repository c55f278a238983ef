/* The names of the functions that DWARF entries (DIEs) stand for. */
#pragma once

#include "preload/symbols/name_pool.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* Real code nests far less. The limit keeps a damaged file from exhausting the stack. */
enum { DIE_MAX_NESTING = 512 };

struct die_names;

struct die_names *die_names_create(struct name_pool *pool);
void die_names_destroy(struct die_names *names);

/* Names a subprogram or an inlined call, with its namespaces and classes. Both strings are NULL if
 * it has no name, and otherwise last as long as the pool. */
struct symbol_name die_names_function(struct die_names *names, Dwarf_Die *function);

/* The line where a subprogram, or the function of an inlined call, begins; 0 when unknown. */
int die_start_line(Dwarf_Die *function);

/* Whether an entry with this tag can have the definition of a function somewhere below it. */
bool die_tag_may_hold_functions(int tag);
