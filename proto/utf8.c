#include "proto/utf8.h"

#include <libiberty/libiberty.h>
#include <stdint.h>
#include <string.h>

static const char replacement[] = "\xef\xbf\xbd";

/* Returns 0 if no valid sequence starts here. */
static size_t sequence_length(const char *text) {
    static const uint32_t smallest_of_length[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    int is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest_of_length[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

static size_t count_bad_bytes(const char *text) {
    size_t count = 0;
    while (*text) {
        size_t length = sequence_length(text);
        count += length == 0;
        text += length ? length : 1;
    }
    return count;
}

char *utf8_repair(const char *text) {
    size_t bad_bytes = count_bad_bytes(text);
    if (bad_bytes == 0)
        return NULL;

    char *repaired = xmalloc(strlen(text) + bad_bytes * strlen(replacement) + 1);
    char *end = repaired;
    while (*text) {
        size_t length = sequence_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    *end = '\0';
    return repaired;
}
