/* gzip, to and from memory. Running out of memory ends the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Compresses as the bytes arrive, favouring speed. Many small writes are cheap. */
struct gzip_writer *gzip_writer_create(void);
void gzip_write(struct gzip_writer *writer, const uint8_t *bytes, size_t size);

/* Destroys the writer and returns its output, from malloc. */
uint8_t *gzip_writer_finish(struct gzip_writer *writer, size_t *size);

bool gzip_has_magic(const uint8_t *bytes, size_t size);

/* Returns the contents of all members, from malloc. If the data is damaged, or holds more than
 * `limit` bytes, returns NULL and sets *error to a text from malloc. Both `size` and `limit` must
 * be under 4 GiB. */
uint8_t *gzip_inflate(const uint8_t *bytes, size_t size, size_t limit, size_t *inflated_size,
                      char **error);
