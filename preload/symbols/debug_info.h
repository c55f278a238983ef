/* Lines and inlined calls, from DWARF.
 *
 * Opening indexes the compilation units. A unit's lines and functions, and a function's inlined
 * calls, are indexed when the first address falls into them. */
#pragma once

#include "preload/symbols/elf_file.h"
#include "preload/symbols/name_pool.h"
#include "preload/symbols/object.h"

struct debug_info;

/* NULL when `file` has no usable DWARF. Call it only once for a file. Both must outlive it. */
struct debug_info *debug_info_open(const struct elf_file *file, struct name_pool *names);
void debug_info_close(struct debug_info *info);

/* Describes `address`, innermost inlined call first, and returns the number of frames: at least
 * one. The names in the last frame are NULL when unknown. `function_start` is where the function
 * that holds the address is known to start, or 0; it decides between entries that overlap. */
size_t debug_info_describe(struct debug_info *info, uint64_t address, uint64_t function_start,
                           struct source_frame frames[OBJECT_MAX_INLINE_DEPTH]);
