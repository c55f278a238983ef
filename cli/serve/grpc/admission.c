#include "cli/serve/grpc/admission.h"

#include "cli/serve/grpc/profile_service.h"
#include "cli/serve/grpc/reflection.h"
#include "cli/serve/limits.h"

#include <libiberty/libiberty.h>
#include <string.h>

enum { HEADER_OVERHEAD = 32 }; /* As HTTP/2 counts. */

void admission_note_header(struct rpc *rpc, const char *name, const char *value) {
    static const char *const names[HEADER_COUNT] = {
        [HEADER_METHOD] = ":method",
        [HEADER_PATH] = ":path",
        [HEADER_AUTHORITY] = ":authority",
        [HEADER_HOST] = "host",
        [HEADER_CONTENT_TYPE] = "content-type",
        [HEADER_AUTHORIZATION] = "authorization",
        [HEADER_TIMEOUT] = "grpc-timeout",
    };
    rpc->header_bytes += strlen(name) + strlen(value) + HEADER_OVERHEAD;
    for (size_t i = 0; i < HEADER_COUNT && rpc->header_bytes <= LARGEST_HEADERS; i++)
        if (!rpc->headers[i] && !strcmp(name, names[i]))
            rpc->headers[i] = xstrdup(value);
}

static const struct method *find_method(const char *path) {
    const struct method *const tables[] = {profile_service_methods, reflection_methods};
    for (size_t i = 0; path && i < ARRAY_SIZE(tables); i++)
        for (const struct method *method = tables[i]; method->path; method++)
            if (!strcmp(method->path, path))
                return method;
    return NULL;
}

static bool starts_with(const char *text, const char *start) {
    return text && !strncmp(text, start, strlen(start));
}

void admission_decide(struct rpc *rpc, const struct endpoint *endpoint, bool is_surplus) {
    char *const *headers = rpc->headers;
    const struct method *method = find_method(headers[HEADER_PATH]);
    enum admission admission =
        server_admit(rpc->list->server, endpoint, headers[HEADER_AUTHORIZATION],
                     headers[headers[HEADER_AUTHORITY] ? HEADER_AUTHORITY : HEADER_HOST]);
    int64_t timeout_ns = INT64_MAX;
    const struct {
        bool applies;
        enum grpc_status status;
        const char *message, *http_status; /* The last is for a client that is not gRPC's. */
    } refusals[] = {
        {rpc->header_bytes > LARGEST_HEADERS, GRPC_RESOURCE_EXHAUSTED, "the headers are too large",
         NULL},
        {!starts_with(headers[HEADER_CONTENT_TYPE], GRPC_CONTENT_TYPE), .http_status = "415"},
        {!headers[HEADER_METHOD] || strcmp(headers[HEADER_METHOD], "POST") != 0,
         .http_status = "405"},
        {admission == REFUSED_TOKEN, GRPC_UNAUTHENTICATED, "the token is missing or wrong", NULL},
        {admission == REFUSED_HOST, GRPC_PERMISSION_DENIED,
         "without a token, :authority must be localhost or a loopback address", NULL},
        {is_surplus, GRPC_RESOURCE_EXHAUSTED, "too many connections are open", NULL},
        {rpc->list->count > MOST_RPCS, GRPC_RESOURCE_EXHAUSTED, "too many calls are under way",
         NULL},
        {!method, GRPC_UNIMPLEMENTED, "there is no such method", NULL},
        {headers[HEADER_TIMEOUT] && !grpc_timeout_parse(headers[HEADER_TIMEOUT], &timeout_ns),
         GRPC_INTERNAL, "grpc-timeout is malformed", NULL},
    };
    size_t i = 0;
    while (i < ARRAY_SIZE(refusals) && !refusals[i].applies)
        i++;
    if (i == ARRAY_SIZE(refusals))
        rpc_accept(rpc, method, timeout_ns);
    else if (refusals[i].http_status)
        rpc_refuse_as_http(rpc, refusals[i].http_status);
    else
        rpc_finish(rpc, refusals[i].status, refusals[i].message);
}
