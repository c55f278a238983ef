#include "proto/gzip.h"

#include "proto/format.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* The 16 asks zlib for gzip framing. */
    DEFAULT_MEMORY_LEVEL = 8,
    BLOCK_SIZE = 64 << 10,
    PLAUSIBLE_RATIO = 20,
};

struct gzip_writer {
    z_stream stream;
    uint8_t *output;
    size_t output_capacity;
    size_t pending_size;
    uint8_t pending[BLOCK_SIZE];
};

static struct gzip_writer *create_writer(int window_bits) {
    struct gzip_writer *writer = xcalloc(1, sizeof *writer);
    if (deflateInit2(&writer->stream, Z_BEST_SPEED, Z_DEFLATED, window_bits, DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        xmalloc_failed(sizeof *writer);
    return writer;
}

struct gzip_writer *gzip_writer_create(void) {
    return create_writer(GZIP_WINDOW_BITS);
}

static void deflate_pending(struct gzip_writer *writer, int flush) {
    z_stream *stream = &writer->stream;
    stream->next_in = writer->pending;
    stream->avail_in = writer->pending_size;
    do {
        if (writer->output_capacity - stream->total_out < BLOCK_SIZE) {
            writer->output_capacity += writer->output_capacity / 2 + BLOCK_SIZE;
            writer->output = xrealloc(writer->output, writer->output_capacity);
        }
        stream->next_out = writer->output + stream->total_out;
        stream->avail_out = BLOCK_SIZE;
    } while (deflate(stream, flush) == Z_OK && stream->avail_out == 0);
    writer->pending_size = 0;
}

void gzip_write(struct gzip_writer *writer, const uint8_t *bytes, size_t size) {
    while (size > 0) {
        size_t taken = MIN(size, BLOCK_SIZE - writer->pending_size);
        memcpy(writer->pending + writer->pending_size, bytes, taken);
        writer->pending_size += taken;
        bytes += taken;
        size -= taken;
        if (writer->pending_size == BLOCK_SIZE)
            deflate_pending(writer, Z_NO_FLUSH);
    }
}

static uint8_t *finish(struct gzip_writer *writer, int flush, size_t *size) {
    deflate_pending(writer, flush);
    uint8_t *output = writer->output;
    *size = writer->stream.total_out;
    deflateEnd(&writer->stream);
    free(writer);
    return output;
}

uint8_t *gzip_writer_finish(struct gzip_writer *writer, size_t *size) {
    return finish(writer, Z_FINISH, size);
}

const uint8_t gzip_header[GZIP_HEADER_SIZE] = {0x1f, 0x8b, Z_DEFLATED, [9] = 3 /* Unix */};

uint8_t *gzip_piece(struct gzip_sum *sum, const void *text, size_t size, size_t *piece_size) {
    struct gzip_writer *writer = create_writer(-MAX_WBITS); /* Negative: no framing. */
    gzip_write(writer, text, size);
    sum->crc = crc32(sum->crc, text, size);
    sum->size += size;
    return finish(writer, Z_SYNC_FLUSH, piece_size);
}

void gzip_sum_append(struct gzip_sum *sum, struct gzip_sum next) {
    sum->crc = crc32_combine(sum->crc, next.crc, (z_off_t)next.size);
    sum->size += next.size;
}

void gzip_trailer(struct gzip_sum sum, uint8_t trailer[GZIP_TRAILER_SIZE]) {
    trailer[0] = 3; /* A last block, with nothing in it. */
    trailer[1] = 0;
    for (int i = 0; i < 4; i++) {
        trailer[2 + i] = (uint8_t)(sum.crc >> 8 * i);
        trailer[6 + i] = (uint8_t)(sum.size >> 8 * i);
    }
}

bool gzip_has_magic(const uint8_t *bytes, size_t size) {
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

/* Past `most_kept` bytes it only counts, and what it returns is of no use. */
static uint8_t *inflate_all(const uint8_t *bytes, size_t size, size_t limit, size_t most_kept,
                            size_t *inflated_size, char **error) {
    z_stream stream = {.next_in = bytes, .avail_in = size};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        xmalloc_failed(sizeof stream);

    uint8_t *output = NULL;
    size_t used = 0, capacity = 0;
    int status = Z_OK;
    while (status == Z_OK && used <= limit) {
        if (used == capacity && used <= most_kept) {
            capacity = MIN(2 * capacity + BLOCK_SIZE, most_kept + 1);
            output = xrealloc(output, capacity);
        }
        size_t room = used < capacity ? capacity - used : MIN(capacity, 4 * (size_t)BLOCK_SIZE);
        stream.next_out = used < capacity ? output + used : output;
        stream.avail_out = room;
        status = inflate(&stream, Z_NO_FLUSH);
        used += room - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in > 0)
            status = inflateReset(&stream);
    }

    char *problem = NULL;
    if (used > limit)
        problem = formatted("too large: it inflates to more than %zu MiB", limit >> 20);
    else if (status == Z_BUF_ERROR)
        problem = xstrdup("truncated: the gzip data ends early");
    else if (status != Z_STREAM_END)
        problem = formatted("corrupt gzip data: %s", stream.msg ? stream.msg : zError(status));
    inflateEnd(&stream);
    if (problem) {
        *error = problem;
        free(output);
        return NULL;
    }
    *inflated_size = used;
    return output;
}

/* Data that grows suspiciously is measured first, so that a small file cannot take much memory only
 * to be refused. */
uint8_t *gzip_inflate(const uint8_t *bytes, size_t size, size_t limit, size_t *inflated_size,
                      char **error) {
    size_t plausible = MIN(limit, PLAUSIBLE_RATIO * size + BLOCK_SIZE);
    uint8_t *output = inflate_all(bytes, size, limit, plausible, inflated_size, error);
    if (!output || *inflated_size <= plausible)
        return output;
    free(output);
    return inflate_all(bytes, size, limit, *inflated_size, inflated_size, error);
}
