/* Follows what an HTTP/1 client sends, just far enough to know where each request begins, so that
 * no header or body is taken for a request line. Keeps nothing of it but the last name.
 * Touches no globals; may be called anywhere, signal handlers included. */
#pragma once

#include "preload/recorder/request_line.h"

enum http_place {
    HTTP_BETWEEN,
    HTTP_IN_LINE,
    HTTP_LOST, /* It is not HTTP/1, or a part that matters was not seen. */

    /* Past the request line, and before the request's end. */
    HTTP_HEADER_NAME,
    HTTP_LENGTH,
    HTTP_REST_OF_LINE,
    HTTP_CHUNK_SIZE,
    HTTP_DATA,
};

/* All zero before the first byte. */
struct http_stream {
    uint64_t remaining; /* Of the body or the chunk. */
    uint8_t place, place_after_line;
    uint8_t matched; /* Bytes of the header's name. */
    bool may_be_encoding, is_chunked, is_in_trailer;
    struct request_line line;
};

/* Returns how many requests begin in these bytes. `bytes` is NULL if they cannot be seen. */
size_t http_stream_read(struct http_stream *stream, const char *bytes, size_t size);

static inline bool http_stream_is_in_request(const struct http_stream *stream) {
    return stream->place > HTTP_LOST;
}
