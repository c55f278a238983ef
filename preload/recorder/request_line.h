/* Makes the name `METHOD /path` of an HTTP/1 request line that may come in pieces.
 * Touches no globals; may be called anywhere, signal handlers included. */
#pragma once

#include "preload/channel/records.h"

#include <stdbool.h>
#include <stddef.h>

enum line_step {
    LINE_METHOD,
    LINE_TARGET,
    LINE_AUTHORITY,
    LINE_PATH,
    LINE_QUERY,
    LINE_VERSION,
    LINE_DONE,
    LINE_NOT_HTTP,
};

/* All zero before the first byte. */
struct request_line {
    uint8_t step, length;
    uint8_t segment_start; /* In the name. */
    uint8_t progress;      /* Slashes of the authority; bytes of the segment, or of the version. */
    bool is_number, is_uuid;

    /* Whole at LINE_DONE: without host or query, with numbers and UUIDs as :id, and cut to fit. */
    char name[REQUEST_NAME_SIZE];
};

/* Returns how many bytes it has taken: all, unless it reaches one of the last two steps. */
size_t request_line_read(struct request_line *line, const char *bytes, size_t size);

/* -1 if it is not one. */
static inline int hex_digit_value(char letter) {
    int lower = letter | 0x20;
    return letter >= '0' && letter <= '9' ? letter - '0'
           : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10
                                          : -1;
}
