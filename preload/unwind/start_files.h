/* The code that the compiler's start files put in every binary, such as _init, has no unwind data.
 * Samples often land there, because it is the first to touch a library's pages.
 * May be used anywhere, signal handlers included. */
#pragma once

#include "preload/unwind/memory.h"
#include "preload/unwind/rule_cache.h"

/* Follows the code from this instruction to its return, minding the stack. RULE_NO_DATA at the
 * first instruction that the start files do not use. */
unwind_rule start_files_rule(uint64_t instruction, bool follows_call, struct memory_reader *memory);
