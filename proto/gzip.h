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

/* A gzip file can also be put together from the header, any pieces, and the trailer. Pieces are
 * compressed one by one, so no state is kept in between, and the file is still a single member,
 * which is all that some readers take. */
enum { GZIP_HEADER_SIZE = 10, GZIP_TRAILER_SIZE = 10 };
extern const uint8_t gzip_header[GZIP_HEADER_SIZE];

/* Of the text in a run of pieces. Starts zeroed. */
struct gzip_sum {
    uint32_t crc;
    uint64_t size;
};

/* Returns the piece, from malloc, and adds it to `sum`. `size` must be under 2 GiB. */
uint8_t *gzip_piece(struct gzip_sum *sum, const void *text, size_t size, size_t *piece_size);
void gzip_sum_append(struct gzip_sum *sum, struct gzip_sum next);
void gzip_trailer(struct gzip_sum sum, uint8_t trailer[GZIP_TRAILER_SIZE]);

bool gzip_has_magic(const uint8_t *bytes, size_t size);

/* Returns the contents of all members, from malloc. If the data is damaged, or holds more than
 * `limit` bytes, returns NULL and sets *error to a text from malloc. Both `size` and `limit` must
 * be under 4 GiB. */
uint8_t *gzip_inflate(const uint8_t *bytes, size_t size, size_t limit, size_t *inflated_size,
                      char **error);
