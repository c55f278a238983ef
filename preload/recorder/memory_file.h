/* Files in memory, made without breaking `ulimit -f`, which would kill the host. Start-up only. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t memory_file_size_limit(void);

/* With NULL `contents` the file is sparse. Returns a close-on-exec descriptor; or -1, with errno.
 */
int memory_file_create(const char *name, const void *contents, size_t size);
