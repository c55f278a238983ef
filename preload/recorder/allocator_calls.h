/* What `info` and `gc` ask of glibc's allocator and of jemalloc. These take the allocator's locks
 * and change errno: they are for errands.c alone, which knows when that is safe. */
#pragma once

#include "preload/channel/mailbox.h"

#include <stddef.h>

typedef int mallctl_function(const char *name, void *old, size_t *old_size, void *new_value,
                             size_t new_size);

/* `mallctl` is NULL for glibc's allocator. Figures that the allocator lacks are left alone. */
enum errand_outcome allocator_measure(mallctl_function *mallctl, int64_t figures[FIGURE_COUNT]);
enum errand_outcome allocator_purge(mallctl_function *mallctl, int64_t figures[FIGURE_COUNT]);
