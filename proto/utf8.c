#include "proto/utf8.h"

#include <libiberty/libiberty.h>
#include <stdint.h>
#include <string.h>

static const char replacement[] = "\xef\xbf\xbd";

/* Returns 0 if no valid sequence starts here. */
static size_t sequence_length(const char *text) {
    uint32_t character;
    return utf8_decode(text, &character);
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
