/* Bytes on their way to a file: the first part in a file that has no name, the rest in memory.
 * One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct spool {
    int fd; /* -1 while all is in memory. */
    size_t disk_size;
    uint8_t *bytes; /* From malloc. */
    size_t memory_size;
};

/* Takes over `bytes`, which may be NULL. */
static inline struct spool spool_of(uint8_t *bytes, size_t size) {
    return (struct spool){-1, 0, bytes, size};
}

static inline size_t spool_size(const struct spool *spool) {
    return spool->disk_size + spool->memory_size;
}

void spool_append(struct spool *spool, const void *bytes, size_t size);

/* Moves what is in memory to `fd`. False, with errno, if it has to stay. */
bool spool_spill(struct spool *spool);

/* The copy shares the file, so it must never spill. False, with errno, if it cannot be had. */
bool spool_copy(struct spool *copy, const struct spool *spool);

/* Appends all of `source` but its first `skipped` bytes. False, with errno, and nothing added. */
bool spool_append_spool(struct spool *spool, const struct spool *source, size_t skipped);

/* False, with errno. */
bool spool_write_to(const struct spool *spool, int fd);

void spool_clear(struct spool *spool);
