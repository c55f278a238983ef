/* Opens the DWARF of an ELF file, reading and inflating only what names and lines need. */
#pragma once

#include "preload/symbols/elf_file.h"
#include "preload/symbols/range_index.h"

#include <elfutils/libdw.h>

enum dwarf_section {
    DWARF_INFO,
    DWARF_TYPES,
    DWARF_ABBREV,
    DWARF_STR,
    DWARF_STR_OFFSETS,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_LINE,
    DWARF_LINE_STR,
    DWARF_SECTION_COUNT
};

struct dwarf_file {
    Dwarf *dwarf;
    struct cursor sections[DWARF_SECTION_COUNT]; /* Inflated; empty when missing. */
    void *inflated[DWARF_SECTION_COUNT];
    struct range_index code_sections;
    struct elf_file *supplement_file; /* From dwz, if it is needed and was found. */
    struct dwarf_file *supplement;
};

/* NULL when there is no usable DWARF. Call it only once for a file, which must outlive the result:
 * it edits libelf's copy of the section headers. */
struct dwarf_file *dwarf_file_open(const struct elf_file *file);

/* Accepts NULL. */
void dwarf_file_close(struct dwarf_file *file);

/* False for the code that a linker discarded: its entries stay, moved to address 0, 1 or -1. */
bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address);
