/* The files and lines of one compilation unit, for DWARF 2 to 5.
 *
 * libdw's reader is not used because it merges all sequences into one sorted list. There the rows
 * of a discarded function, which count up from address 0, cannot be told from those of real code.
 */
#pragma once

#include "preload/symbols/dwarf_file.h"
#include "preload/symbols/name_pool.h"

struct line_table;

struct source_position {
    const char *file; /* "" when unknown. */
    int line;         /* 0 when unknown. */
};

/* A unit without a readable table gives an empty one. `file` and `names` must outlive it. */
struct line_table *line_table_read(const struct dwarf_file *file, Dwarf_Die *unit,
                                   struct name_pool *names);
void line_table_destroy(struct line_table *table);

/* Leaves `position` alone when no row covers `address`. */
bool line_table_find(struct line_table *table, uint64_t address, struct source_position *position);

/* The path for a file number, as in DW_AT_call_file, or "". Lasts as long as the name pool. */
const char *line_table_file(struct line_table *table, uint64_t number);
