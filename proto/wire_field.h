/* Splits a protobuf message into its fields without decoding them.
 *
 * protobuf-c decodes only whole messages, into many times their size. With this a large message can
 * be given to it one entry at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wire_bytes {
    const uint8_t *start;
    size_t size;
};

struct wire_field {
    uint32_t number;
    bool is_delimited;         /* A string, a message or a packed list. */
    struct wire_bytes whole;   /* From the tag on: a valid message by itself. */
    struct wire_bytes payload; /* If delimited, what follows the length. */
};

/* Takes the first field off `rest`. Returns false and leaves `rest` alone at the end, where its
 * size is 0, and at a field that is malformed or cut short. */
bool wire_field_next(struct wire_bytes *rest, struct wire_field *field);
