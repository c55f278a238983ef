/* One call that the server is answering: from its headers to its trailers. */
#pragma once

#include "cli/grpc/framing.h"
#include "cli/grpc/link.h"
#include "cli/serve/call.h"

struct rpc;

/* A table of methods ends with a row that has no path. */
struct method {
    const char *path;
    const ProtobufCMessageDescriptor *request_type;
    /* Must lead to rpc_finish, sooner or later, unless the method is a dialogue. */
    void (*answer)(struct rpc *rpc, const void *request);
    bool is_dialogue; /* It answers any number of requests, each at once, with rpc_send. */
};

enum request_header {
    HEADER_METHOD,
    HEADER_PATH,
    HEADER_AUTHORITY,
    HEADER_HOST,
    HEADER_CONTENT_TYPE,
    HEADER_AUTHORIZATION,
    HEADER_TIMEOUT,
    HEADER_COUNT,
};

/* What the calls of all connections share. */
struct rpc_list {
    struct server *server;
    struct rpc *first;
    size_t count;
};

struct rpc {
    struct rpc_list *list;
    struct rpc *next;
    struct link *link;
    int32_t stream_id;
    char *headers[HEADER_COUNT]; /* NULL if absent. */
    size_t header_bytes;
    const struct method *method; /* NULL until the call is accepted. */
    ProtobufCMessage *request;
    struct evbuffer *incoming, *outgoing;
    struct evbuffer *file; /* Goes out in FileChunks, as the client takes them. */
    struct event *deadline;
    int64_t waited_ns; /* For the client, since it last did its part. */

    struct call *call;  /* To the collector, if one is under way; abandoned with the rpc. */
    kind_set recording; /* For StopNonLookupProfile. */

    bool has_whole_request, is_responding, is_finished;
    enum grpc_status status;
    char *encoded_message;
};

/* For methods. The rpc stays valid until they return to the event loop. */

void rpc_send(struct rpc *rpc, const ProtobufCMessage *message);

/* The status follows all that is in `file` or has been sent. `message` may be NULL. */
void rpc_finish(struct rpc *rpc, enum grpc_status status, const char *message);

/* Both, for a method with one response. */
void rpc_reply(struct rpc *rpc, const ProtobufCMessage *message);

/* The callback of `call` begins with this. If it returns false, it has finished the rpc. */
bool rpc_call_is_done(struct rpc *rpc, enum call_outcome outcome, const struct reply *reply);

/* For the connection. */

struct rpc *rpc_create(struct rpc_list *list, struct link *link, int32_t stream_id);
void rpc_destroy(struct rpc *rpc);

/* `timeout_ns` is INT64_MAX for no deadline. */
void rpc_accept(struct rpc *rpc, const struct method *method, int64_t timeout_ns);
void rpc_refuse_as_http(struct rpc *rpc, const char *http_status);
void rpc_receive(struct rpc *rpc, const uint8_t *bytes, size_t size);
void rpc_end_request(struct rpc *rpc);

/* Ends the call without waiting for the client to take what has been sent. */
void rpc_abort(struct rpc *rpc, enum grpc_status status, const char *message);
