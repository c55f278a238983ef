/* Reads DWARF's little-endian encodings from bytes that may be damaged.
 *
 * A read past the end gives zero or "" and sets `failed` for good, so one check after several
 * reads is enough. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size) {
    const uint8_t *start = bytes ? bytes : "";
    return (struct cursor){.next = start, .end = start + (bytes ? size : 0)};
}

static inline size_t cursor_remaining(const struct cursor *cursor) {
    return cursor->end - cursor->next;
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->next = cursor->end;
    cursor->failed = true;
}

/* Moves past `size` bytes, and returns a cursor over them. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor_remaining(cursor))
        cursor_fail(cursor);
    if (cursor->failed)
        return *cursor;
    struct cursor taken = {.next = cursor->next, .end = cursor->next + size};
    cursor->next = taken.end;
    return taken;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    if (size > sizeof value || size > cursor_remaining(cursor)) {
        cursor_fail(cursor);
        return 0;
    }
    memcpy(&value, cursor->next, size);
    cursor->next += size;
    return value;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_unsigned(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor) {
    return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb128(struct cursor *cursor) {
    return (int64_t)cursor_leb128(cursor, true);
}

static inline const char *cursor_string(struct cursor *cursor) {
    const char *text = (const char *)cursor->next;
    cursor_take(cursor, strnlen(text, cursor_remaining(cursor)) + 1);
    return cursor->failed ? "" : text;
}
