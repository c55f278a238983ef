/* Reads UTF-8 and makes text valid, whatever the locale. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns the character's length in bytes, or 0 where the bytes are not valid UTF-8. */
static inline size_t utf8_decode(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *character = bytes[0];
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] > 0xf7)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

/* Returns NULL if `text` is valid. Otherwise returns a copy from malloc in which each byte that is
 * not part of a valid sequence has become U+FFFD. */
char *utf8_repair(const char *text);
