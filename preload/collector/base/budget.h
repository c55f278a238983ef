/* What the collector can afford under the hard limits that it inherited. Any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Raises the soft limits. Comes before all else. */
void budget_start(void);

enum descriptor_use {
    DESCRIPTOR_WANTED, /* There is a poorer way to do its job. */
    DESCRIPTOR_NEEDED,
};

/* Returns `fd` if it may stay open. Otherwise closes it and returns -1, with errno EMFILE, so that
 * there are always some left to write files with. -1 passes through. */
int budget_keep_descriptor(int fd, enum descriptor_use use);

/* SIZE_MAX without `ulimit -v` or `ulimit -d`. */
size_t budget_memory_bytes(void);

/* So short that one large binary's debug information could end the collector. */
bool budget_memory_is_short(void);

/* SIZE_MAX without `ulimit -f`. */
size_t budget_file_bytes(void);

/* For a thread that runs until the collector ends. Returns an error number, or 0. */
int budget_start_thread(void *(*routine)(void *), void *argument, size_t stack_bytes,
                        pthread_t *thread);
