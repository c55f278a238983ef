/* The shared library that the kernel maps into every process. */
#pragma once

#include "preload/symbols/elf_file.h"
#include "preload/symbols/range_index.h"
#include "preload/symbols/symbol_table.h"

/* A copy of this process's own, or NULL when there is none. */
struct elf_file *vdso_open(void);

/* Some entry points only jump to a function without a symbol, which does all the work. Returns the
 * entry point's symbol if nothing else leads to `function`, one of `functions`; otherwise NULL. */
const char *vdso_find_entry_point(const struct elf_file *vdso, struct symbol_table *symbols,
                                  const struct range_index *functions,
                                  const struct range *function);
