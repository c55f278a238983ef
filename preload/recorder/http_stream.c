#include "preload/recorder/http_stream.h"

#include <string.h>

static enum http_place skip_line(struct http_stream *stream, enum http_place then) {
    stream->place_after_line = then;
    stream->matched = 0;
    return HTTP_REST_OF_LINE;
}

static enum http_place end_headers(struct http_stream *stream) {
    if (stream->is_in_trailer)
        return HTTP_BETWEEN;
    if (!stream->is_chunked)
        return stream->remaining ? HTTP_DATA : HTTP_BETWEEN;
    stream->remaining = 0;
    return HTTP_CHUNK_SIZE;
}

/* Any transfer encoding of a request must end in chunks. */
static enum http_place in_header_name(struct http_stream *stream, char letter) {
    static const char names[][sizeof "transfer-encoding:"] = {"content-length:",
                                                              "transfer-encoding:"};
    int lower = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    if (!stream->matched && (letter == '\r' || letter == '\n'))
        return letter == '\r' ? HTTP_HEADER_NAME : end_headers(stream);
    if (!stream->matched)
        stream->may_be_encoding = lower == 't';
    if (stream->matched >= sizeof *names ||
        lower != names[stream->may_be_encoding][stream->matched++])
        return skip_line(stream, HTTP_HEADER_NAME);
    if (letter != ':')
        return HTTP_HEADER_NAME;
    stream->is_chunked = stream->is_chunked || stream->may_be_encoding;
    stream->remaining = 0;
    return stream->may_be_encoding ? skip_line(stream, HTTP_HEADER_NAME) : HTTP_LENGTH;
}

/* False if it is not a digit. A size too large to count never ends. */
static bool add_digit(struct http_stream *stream, char letter, int base) {
    int value = hex_digit_value(letter);
    if (value < 0 || value >= base)
        return false;
    stream->remaining = stream->remaining >> 56 ? UINT64_MAX : stream->remaining * base + value;
    return true;
}

static enum http_place take(struct http_stream *stream, char letter) {
    if (stream->place == HTTP_HEADER_NAME)
        return in_header_name(stream, letter);
    if (stream->place == HTTP_LENGTH)
        return add_digit(stream, letter, 10) || letter == ' ' || letter == '\t'
                   ? HTTP_LENGTH
                   : skip_line(stream, HTTP_HEADER_NAME);
    if (add_digit(stream, letter, 16))
        return HTTP_CHUNK_SIZE;
    stream->is_in_trailer = !stream->remaining;
    return skip_line(stream, stream->remaining ? HTTP_DATA : HTTP_HEADER_NAME);
}

static size_t pass_data(struct http_stream *stream, size_t size) {
    size_t taken = size < stream->remaining ? size : stream->remaining;
    stream->remaining -= taken;
    if (!stream->remaining)
        stream->place = stream->is_chunked ? skip_line(stream, HTTP_CHUNK_SIZE) : HTTP_BETWEEN;
    return taken;
}

/* Returns how many bytes it has taken, which is 0 only if the place has changed. */
static size_t advance(struct http_stream *stream, const char *bytes, size_t size) {
    switch (stream->place) {
    case HTTP_BETWEEN:
        if (*bytes == '\r' || *bytes == '\n')
            return 1;
        *stream = (struct http_stream){.place = HTTP_IN_LINE};
        return 0;
    case HTTP_IN_LINE:
        size = request_line_read(&stream->line, bytes, size);
        if (stream->line.step >= LINE_DONE)
            stream->place = stream->line.step == LINE_DONE ? HTTP_HEADER_NAME : HTTP_LOST;
        return size;
    case HTTP_DATA:
        return pass_data(stream, size);
    case HTTP_REST_OF_LINE: {
        const char *end = memchr(bytes, '\n', size);
        if (end)
            stream->place = stream->place_after_line;
        return end ? (size_t)(end + 1 - bytes) : size;
    }
    default:
        stream->place = take(stream, *bytes);
        return stream->place != HTTP_REST_OF_LINE; /* That byte may be the line's end. */
    }
}

size_t http_stream_read(struct http_stream *stream, const char *bytes, size_t size) {
    if (!bytes) {
        if (size && (stream->place != HTTP_DATA || pass_data(stream, size) < size))
            stream->place = HTTP_LOST;
        return 0;
    }
    size_t begun = 0;
    for (size_t taken = 0; taken < size && stream->place != HTTP_LOST;) {
        bool was_between = stream->place == HTTP_BETWEEN;
        taken += advance(stream, bytes + taken, size - taken);
        begun += was_between && stream->place == HTTP_IN_LINE;
    }
    return begun;
}
