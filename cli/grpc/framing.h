/* What gRPC puts on top of HTTP/2: framed messages, statuses, and the values of its headers.
 * All input is untrusted. */
#pragma once

#include <event2/buffer.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#define GRPC_CONTENT_TYPE "application/grpc"

enum grpc_status {
    GRPC_OK = 0,
    GRPC_UNKNOWN = 2,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_NOT_FOUND = 5,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16,
};

/* In words, such as "deadline exceeded". Takes any number. */
const char *grpc_status_name(unsigned status);

void frame_append(struct evbuffer *out, const ProtobufCMessage *message);

struct frame_fault {
    enum grpc_status status;
    const char *reason;
};

/* Takes the first message off `in`; free it with protobuf_c_message_free_unpacked. *message is NULL
 * if it has not all come yet, and also if a fault is returned, which ends the stream. */
const struct frame_fault *frame_take(struct evbuffer *in, const ProtobufCMessageDescriptor *type,
                                     size_t most_bytes, ProtobufCMessage **message);

/* The value of grpc-timeout. A time too long for `timeout_ns` becomes the longest that fits. */
bool grpc_timeout_parse(const char *text, int64_t *timeout_ns);

/* To and from the value of grpc-message, which holds only printable ASCII. From malloc. */
char *grpc_message_encode(const char *text);
char *grpc_message_decode(const char *value);
