/* The true range of every function, from the unwind tables that even a stripped file keeps. */
#pragma once

#include "preload/symbols/elf_file.h"
#include "preload/symbols/range_index.h"

/* Fills and sorts `functions`, one range for each FDE. A range's value is the function's entry
 * point. That is its start, except in a signal trampoline, whose FDE starts one byte early. */
void eh_frame_index_functions(const struct elf_file *file, struct range_index *functions);
