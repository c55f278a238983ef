#include "cli/serve/grpc/reflection.h"

#include "proto/array.h"
#include "proto/reflection.pb-c.h"
#include "proto/wire_field.h"

#include <stdlib.h>
#include <string.h>

#define INIT(name) GRPC__REFLECTION__V1__##name##__INIT
#define ASKS(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##name
#define GIVES(name) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##name

typedef Grpc__Reflection__V1__ServerReflectionResponse reflection_response;

/* Field numbers of descriptor.proto. Every definition has a NAME; all but files have MEMBERs. */
enum { SET_FILE = 1 };
enum { FILE_PACKAGE = 2, FILE_IMPORT, FILE_MESSAGE, FILE_ENUM, FILE_SERVICE };
enum { NAME = 1, MEMBER = 2 };

static const uint8_t descriptor_bytes[] = {
#include "proto/descriptors.inc"
};
static const struct wire_bytes descriptor_set = {descriptor_bytes, sizeof descriptor_bytes};

static bool next_field(struct wire_bytes *rest, unsigned number, struct wire_bytes *payload) {
    for (struct wire_field field; wire_field_next(rest, &field);) {
        *payload = field.payload;
        if (field.number == number)
            return true;
    }
    return false;
}

#define FOR_EACH_FIELD(payload, message, number)                \
    for (struct wire_bytes payload##_rest = (message), payload; \
         next_field(&payload##_rest, number, &(payload));)

static struct wire_bytes first_field(struct wire_bytes message, unsigned number) {
    struct wire_bytes payload;
    return next_field(&message, number, &payload) ? payload : (struct wire_bytes){message.start, 0};
}

/* What follows `name` and a dot in `symbol`; "" if they are equal; else NULL. */
static const char *after(const char *symbol, struct wire_bytes name) {
    if (!symbol || strncmp(symbol, (const char *)name.start, name.size) != 0)
        return NULL;
    const char *rest = symbol + name.size;
    return !*rest ? rest : *rest == '.' && rest[1] ? rest + 1 : NULL;
}

static bool is_named(struct wire_bytes definition, const char *name) {
    const char *rest = after(name, first_field(definition, NAME));
    return rest && !*rest;
}

static bool defines(struct wire_bytes file, const char *symbol) {
    const char *local = after(symbol, first_field(file, FILE_PACKAGE));
    for (unsigned number = FILE_MESSAGE; number <= FILE_SERVICE; number++) {
        FOR_EACH_FIELD(definition, file, number) {
            if (is_named(definition, local))
                return true;
            /* An enum's values are named beside it, not within it. */
            const char *inner =
                number == FILE_ENUM ? local : after(local, first_field(definition, NAME));
            FOR_EACH_FIELD(member, definition, MEMBER)
                if (is_named(member, inner))
                    return true;
        }
    }
    return false;
}

typedef bool file_test(struct wire_bytes file, const char *text);

/* Adds the file that passes the test, and then its imports. */
static void add_file(Grpc__Reflection__V1__FileDescriptorResponse *files, file_test *test,
                     const char *text) {
    FOR_EACH_FIELD(file, descriptor_set, SET_FILE) {
        if (!test(file, text))
            continue;
        ARRAY_APPEND(files->file_descriptor_proto, files->n_file_descriptor_proto,
                     ((ProtobufCBinaryData){file.size, (uint8_t *)file.start}));
        FOR_EACH_FIELD(import, file, FILE_IMPORT) {
            char *name = xmemdup(import.start, import.size, import.size + 1);
            add_file(files, is_named, name);
            free(name);
        }
    }
}

static void send_not_found(struct rpc *rpc, reflection_response response) {
    Grpc__Reflection__V1__ErrorResponse error = INIT(ERROR_RESPONSE);
    error.error_code = GRPC_NOT_FOUND;
    error.error_message = "not found";
    response.message_response_case = GIVES(ERROR_RESPONSE);
    response.error_response = &error;
    rpc_send(rpc, &response.base);
}

static void send_file(struct rpc *rpc, reflection_response response, file_test *test,
                      const char *text) {
    Grpc__Reflection__V1__FileDescriptorResponse files = INIT(FILE_DESCRIPTOR_RESPONSE);
    add_file(&files, test, text);
    response.message_response_case = GIVES(FILE_DESCRIPTOR_RESPONSE);
    response.file_descriptor_response = &files;
    if (files.n_file_descriptor_proto)
        rpc_send(rpc, &response.base);
    else
        send_not_found(rpc, response);
    free(files.file_descriptor_proto);
}

/* proto3 has no extensions, so a known type has an empty list of them. */
static void send_extensions(struct rpc *rpc, reflection_response response, char *type) {
    Grpc__Reflection__V1__ExtensionNumberResponse numbers = INIT(EXTENSION_NUMBER_RESPONSE);
    numbers.base_type_name = type;
    response.message_response_case = GIVES(ALL_EXTENSION_NUMBERS_RESPONSE);
    response.all_extension_numbers_response = &numbers;
    bool is_known = false;
    FOR_EACH_FIELD(file, descriptor_set, SET_FILE)
        is_known |= defines(file, type);
    if (is_known)
        rpc_send(rpc, &response.base);
    else
        send_not_found(rpc, response);
}

#define V1 "grpc.reflection.v1.ServerReflection"
#define V1_ALPHA "grpc.reflection.v1alpha.ServerReflection"

static void send_services(struct rpc *rpc, reflection_response response) {
    static char *const names[] = {V1, V1_ALPHA, "proto.ProfileService"};
    Grpc__Reflection__V1__ServiceResponse services[ARRAY_SIZE(names)], *pointers[ARRAY_SIZE(names)];
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        grpc__reflection__v1__service_response__init(pointers[i] = &services[i]);
        services[i].name = names[i];
    }
    Grpc__Reflection__V1__ListServiceResponse list = INIT(LIST_SERVICE_RESPONSE);
    list.n_service = ARRAY_SIZE(names);
    list.service = pointers;
    response.message_response_case = GIVES(LIST_SERVICES_RESPONSE);
    response.list_services_response = &list;
    rpc_send(rpc, &response.base);
}

static void reflect(struct rpc *rpc, const void *message) {
    Grpc__Reflection__V1__ServerReflectionRequest *request = (void *)message;
    reflection_response response = INIT(SERVER_REFLECTION_RESPONSE);
    response.valid_host = request->host;
    response.original_request = request;
    switch (request->message_request_case) {
    case ASKS(FILE_BY_FILENAME):
        send_file(rpc, response, is_named, request->file_by_filename);
        break;
    case ASKS(FILE_CONTAINING_SYMBOL):
        send_file(rpc, response, defines, request->file_containing_symbol);
        break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        send_extensions(rpc, response, request->all_extension_numbers_of_type);
        break;
    case ASKS(LIST_SERVICES):
        send_services(rpc, response);
        break;
    default:
        send_not_found(rpc, response);
    }
}

#define METHOD(service)                                                                 \
    {                                                                                   \
        "/" service "/ServerReflectionInfo",                                            \
            &grpc__reflection__v1__server_reflection_request__descriptor, reflect, true \
    }

const struct method reflection_methods[] = {METHOD(V1), METHOD(V1_ALPHA), {0}};
