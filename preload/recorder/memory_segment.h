/* System V shared memory, for a channel that `ulimit -f` leaves no room for in a file.
 * Start-up only. */
#pragma once

#include <stddef.h>

/* Makes a sparse segment of `size` bytes and maps the first `mapped_size`. It lasts as long as any
 * mapping does. Returns NULL, with errno set, on failure. */
void *memory_segment_create(size_t size, size_t mapped_size, int *id);
