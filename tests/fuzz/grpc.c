/* One direction of a gRPC stream, after a byte that picks the type of its messages and a byte that
 * gives the size of the pieces in which it arrives. The same bytes serve as a header's value. */
#include "tests/fuzz/fuzzer.h"

#include "cli/grpc/framing.h"
#include "proto/profile_service.pb-c.h"
#include "proto/reflection.pb-c.h"

#include <libiberty/libiberty.h>
#include <string.h>

enum { MOST_BYTES = 200, LONGEST_WHOLE_MESSAGE = 1024 };

static const ProtobufCMessageDescriptor *const types[] = {
    &proto__file_chunk__descriptor,
    &proto__info_type__descriptor,
    &proto__non_lookup_profile_input_type__descriptor,
    &grpc__reflection__v1__server_reflection_request__descriptor,
};

/* Frames again, into `out`, each message that it takes. */
static const struct frame_fault *relay(const ProtobufCMessageDescriptor *type, const uint8_t *bytes,
                                       size_t size, size_t piece_size, struct evbuffer *out) {
    struct evbuffer *in = evbuffer_new();
    const struct frame_fault *fault = NULL;
    for (size_t at = 0; at < size && !fault; at += piece_size) {
        evbuffer_add(in, bytes + at, size - at < piece_size ? size - at : piece_size);
        ProtobufCMessage *message;
        while (!(fault = frame_take(in, type, MOST_BYTES, &message)) && message) {
            frame_append(out, message);
            protobuf_c_message_free_unpacked(message, NULL);
        }
        REQUIRE(!message);
        REQUIRE(fault || evbuffer_get_length(in) < MOST_BYTES + 5);
    }
    evbuffer_free(in);
    return fault;
}

/* How the stream is cut up must make no difference. */
static void check_stream(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
                         size_t piece_size) {
    struct evbuffer *at_once = evbuffer_new(), *in_pieces = evbuffer_new();
    REQUIRE(relay(type, bytes, size, size, at_once) ==
            relay(type, bytes, size, piece_size, in_pieces));
    size_t length = evbuffer_get_length(at_once);
    REQUIRE(length == evbuffer_get_length(in_pieces));
    REQUIRE(!length ||
            !memcmp(evbuffer_pullup(at_once, -1), evbuffer_pullup(in_pieces, -1), length));
    evbuffer_free(at_once);
    evbuffer_free(in_pieces);
}

static void check_header_value(const char *text) {
    int64_t timeout_ns = -1;
    REQUIRE(grpc_timeout_parse(text, &timeout_ns) == (timeout_ns >= 0));
    char *value = grpc_message_encode(text), *decoded = grpc_message_decode(value);
    for (const char *letter = value; *letter; letter++)
        REQUIRE(*letter >= ' ' && *letter <= '~');
    REQUIRE(!strncmp(text, decoded, LONGEST_WHOLE_MESSAGE));
    free(value);
    free(decoded);
    free(grpc_message_decode(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size > 2)
        check_stream(types[bytes[0] % ARRAY_SIZE(types)], bytes + 2, size - 2, bytes[1] + 1);
    char *text = xmemdup(bytes, size, size + 1);
    check_header_value(text);
    free(text);
    return 0;
}
