/* The header of a DWARF line table: how to run its program, and the files that it mentions. */
#pragma once

#include "preload/symbols/dwarf_file.h"
#include "preload/symbols/name_pool.h"

struct path_entry {
    const char *name; /* NULL when unknown. */
    uint64_t directory_number;
    const char *full_path; /* NULL until it is asked for. */
};

struct path_list {
    struct path_entry *entries; /* By number, in every DWARF version. */
    size_t count, capacity;
};

struct line_header {
    struct cursor program;
    struct cursor operand_counts; /* One byte for each standard opcode, from opcode 1. */
    uint8_t instruction_size, line_range, opcode_base;
    int line_base;
    const char *compilation_directory; /* NULL when unknown. */
    struct path_list directories, files;
};

/* Free `header` whether or not this succeeds. It points into `file`. */
bool line_header_read(const struct dwarf_file *file, Dwarf_Die *unit, struct line_header *header);
void line_header_free(struct line_header *header);

/* Absolute if the unit's directory is; "" for an unknown file. Lasts as long as `names`. */
const char *line_header_path(struct line_header *header, uint64_t file_number,
                             struct name_pool *names);
