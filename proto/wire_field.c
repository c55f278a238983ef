#include "proto/wire_field.h"

#include <protobuf-c/protobuf-c.h>

enum { LARGEST_FIELD_NUMBER = (1 << 29) - 1 };

static bool read_varint(const uint8_t **cursor, const uint8_t *end, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && *cursor < end; shift += 7) {
        uint8_t byte = *(*cursor)++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool wire_field_next(struct wire_bytes *rest, struct wire_field *field) {
    const uint8_t *cursor = rest->start, *end = rest->start + rest->size;
    uint64_t tag, skipped, payload_size = 0;
    if (!read_varint(&cursor, end, &tag) || tag >> 3 == 0 || tag >> 3 > LARGEST_FIELD_NUMBER)
        return false;

    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        if (!read_varint(&cursor, end, &skipped))
            return false;
        break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!read_varint(&cursor, end, &payload_size))
            return false;
        break;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        payload_size = 8;
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        payload_size = 4;
        break;
    default:
        return false;
    }
    if (payload_size > (size_t)(end - cursor))
        return false;

    *field = (struct wire_field){
        .number = tag >> 3,
        .is_delimited = (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
        .whole = {rest->start, cursor + payload_size - rest->start},
        .payload = {cursor, payload_size},
    };
    rest->start += field->whole.size;
    rest->size -= field->whole.size;
    return true;
}
