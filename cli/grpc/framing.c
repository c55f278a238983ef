#include "cli/grpc/framing.h"

#include "preload/control/quantity.h"

#include <endian.h>
#include <event2/http.h>
#include <libiberty/libiberty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TIMEOUT_DIGITS = 8, LONGEST_STATUS_MESSAGE = 1024 };

struct __attribute__((packed)) prefix {
    uint8_t is_compressed;
    uint32_t big_endian_size;
};

const char *grpc_status_name(unsigned status) {
    static const char *const names[] = {"ok",
                                        "cancelled",
                                        "unknown error",
                                        "invalid argument",
                                        "deadline exceeded",
                                        "not found",
                                        "already exists",
                                        "permission denied",
                                        "resource exhausted",
                                        "failed precondition",
                                        "aborted",
                                        "out of range",
                                        "unimplemented",
                                        "internal error",
                                        "unavailable",
                                        "data loss",
                                        "unauthenticated"};
    return names[status < ARRAY_SIZE(names) ? status : GRPC_UNKNOWN];
}

void frame_append(struct evbuffer *out, const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    struct prefix *frame = xmalloc(sizeof *frame + size);
    *frame = (struct prefix){false, htobe32(size)};
    protobuf_c_message_pack(message, (uint8_t *)(frame + 1));
    evbuffer_add(out, frame, sizeof *frame + size);
    free(frame);
}

const struct frame_fault *frame_take(struct evbuffer *in, const ProtobufCMessageDescriptor *type,
                                     size_t most_bytes, ProtobufCMessage **message) {
    static const struct frame_fault compressed = {GRPC_UNIMPLEMENTED,
                                                  "compressed messages are not supported"},
                                    too_large = {GRPC_RESOURCE_EXHAUSTED, "a message is too large"},
                                    malformed = {GRPC_INTERNAL, "a message is malformed"};
    *message = NULL;
    struct prefix prefix;
    if (evbuffer_copyout(in, &prefix, sizeof prefix) != sizeof prefix)
        return NULL;
    size_t size = be32toh(prefix.big_endian_size), frame_size = sizeof prefix + size;
    if (prefix.is_compressed)
        return &compressed;
    if (size > most_bytes)
        return &too_large;
    if (evbuffer_get_length(in) < frame_size)
        return NULL;
    const uint8_t *frame = evbuffer_pullup(in, frame_size);
    *message = protobuf_c_message_unpack(type, NULL, size, frame + sizeof prefix);
    evbuffer_drain(in, frame_size);
    return *message ? NULL : &malformed;
}

bool grpc_timeout_parse(const char *text, int64_t *timeout_ns) {
    static const char letters[] = "HMSmun";
    static const int64_t units_ns[] = {3600 * SECOND_NS, 60 * SECOND_NS, SECOND_NS,
                                       MILLISECOND_NS,   MICROSECOND_NS, 1};
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > MOST_TIMEOUT_DIGITS || strlen(text) != digits + 1)
        return false;
    const char *letter = strchr(letters, text[digits]);
    if (letter &&
        __builtin_mul_overflow(strtol(text, NULL, 10), units_ns[letter - letters], timeout_ns))
        *timeout_ns = INT64_MAX;
    return letter != NULL;
}

char *grpc_message_encode(const char *text) {
    size_t length = strnlen(text, LONGEST_STATUS_MESSAGE);
    char *value = xcalloc(3 * length + 1, 1), *end = value;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = text[i];
        /* HTTP/2 forbids a space at either end of a value. */
        bool is_plain = byte == ' ' ? i > 0 && i < length - 1 : byte > ' ' && byte <= '~';
        end += snprintf(end, sizeof "%XX", is_plain && byte != '%' ? "%c" : "%%%02X", byte);
    }
    return value;
}

char *grpc_message_decode(const char *value) {
    char *text = evhttp_uridecode(value, false, NULL);
    if (!text)
        xmalloc_failed(0);
    return text;
}
