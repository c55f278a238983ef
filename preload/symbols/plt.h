/* Tells where the stubs of a procedure linkage table lead. */
#pragma once

#include "preload/symbols/elf_file.h"
#include "preload/symbols/symbol_table.h"

struct plt;

/* Both must outlive it. Stubs and relocations are read only once an address falls among them. */
struct plt *plt_create(const struct elf_file *file, struct symbol_table *symbols);
void plt_destroy(struct plt *plt);

/* The symbol that the stub at `address` calls, or NULL. Lasts as long as the files. */
const char *plt_find_target(struct plt *plt, uint64_t address);
