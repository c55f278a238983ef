/* Code that can stand in for any function: each stub keeps every argument register, asks
 * got_slots_pass where to go, and jumps there, so that the function sees only its real caller.
 * May be used anywhere, signal handlers included. */
#pragma once

#include "preload/recorder/host_code.h"

enum { STUB_COUNT = 256, STUB_BYTES = 16 };

extern INTERNAL const char cpu_stubs[STUB_COUNT][STUB_BYTES];

/* Before any stub is used. */
void cpu_stubs_prepare(void);
