/* The .symtab and .dynsym of one object, by address.
 *
 * A symbol is found only within its own size. Among aliases the best known one wins. Names are as
 * the file has them, and last as long as the files, which must outlive the table. */
#pragma once

#include "preload/symbols/elf_file.h"

struct symbol_table;

enum symbol_kind {
    SYMBOL_CODE,     /* Has a size. */
    SYMBOL_LABEL,    /* Code without a size: found only at its first byte. */
    SYMBOL_INDIRECT, /* IFUNC: found only at the first byte of its resolver. */
    SYMBOL_DATA,
    SYMBOL_KIND_COUNT
};

struct symbol {
    const char *name;
    uint64_t start, size;
};

/* Either file may be NULL. Each kind is indexed on first use. */
struct symbol_table *symbol_table_create(const struct elf_file *binary,
                                         const struct elf_file *debug_file);
void symbol_table_destroy(struct symbol_table *table);

void symbol_table_prepare(struct symbol_table *table, enum symbol_kind kind);

bool symbol_table_find(struct symbol_table *table, enum symbol_kind kind, uint64_t address,
                       struct symbol *symbol);

/* Every symbol of code, aliases too, in no order. Not an IFUNC, whose address is its resolver's. */
void symbol_table_visit_code(const struct symbol_table *table,
                             void (*visit)(void *context, const char *name, uint64_t start,
                                           uint64_t size),
                             void *context);
