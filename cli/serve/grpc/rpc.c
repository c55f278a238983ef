#include "cli/serve/grpc/rpc.h"

#include "cli/serve/limits.h"
#include "preload/control/quantity.h"
#include "proto/list.h"
#include "proto/profile_service.pb-c.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 64 << 10 };

struct rpc *rpc_create(struct rpc_list *list, struct link *link, int32_t stream_id) {
    struct rpc *rpc = XNEW(struct rpc);
    *rpc = (struct rpc){.list = list,
                        .next = list->first,
                        .link = link,
                        .stream_id = stream_id,
                        .incoming = evbuffer_new(),
                        .outgoing = evbuffer_new(),
                        .file = evbuffer_new()};
    list->first = rpc;
    list->count++;
    return rpc;
}

static void abandon_call(struct rpc *rpc) {
    if (rpc->call)
        call_abandon(rpc->call);
    rpc->call = NULL;
}

void rpc_destroy(struct rpc *rpc) {
    LIST_UNLINK(rpc->list->first, rpc);
    rpc->list->count--;
    abandon_call(rpc);
    if (rpc->deadline)
        event_free(rpc->deadline);
    for (size_t i = 0; i < HEADER_COUNT; i++)
        free(rpc->headers[i]);
    protobuf_c_message_free_unpacked(rpc->request, NULL);
    evbuffer_free(rpc->incoming);
    evbuffer_free(rpc->outgoing);
    evbuffer_free(rpc->file);
    free(rpc->encoded_message);
    free(rpc);
}

static bool has_unsent(const struct rpc *rpc) {
    return evbuffer_get_length(rpc->outgoing) || evbuffer_get_length(rpc->file);
}

/* With `is_alone`, the trailers are the whole response. */
static void submit_trailers(struct rpc *rpc, bool is_alone) {
    char status[QUANTITY_TEXT_SIZE];
    const nghttp2_nv headers[] = {
        link_header(":status", "200"),
        link_header("content-type", GRPC_CONTENT_TYPE),
        link_header("grpc-status", quantity_format(QUANTITY_COUNT, rpc->status, status)),
        link_header("grpc-message", rpc->encoded_message),
    };
    size_t count = ARRAY_SIZE(headers) - !*rpc->encoded_message;
    if (is_alone)
        nghttp2_submit_response(rpc->link->session, rpc->stream_id, headers, count, NULL);
    else
        nghttp2_submit_trailer(rpc->link->session, rpc->stream_id, headers + 2, count - 2);
}

static void frame_next_chunk(struct rpc *rpc) {
    size_t left = evbuffer_get_length(rpc->file), size = left < CHUNK_BYTES ? left : CHUNK_BYTES;
    if (!size)
        return;
    Proto__FileChunk chunk = PROTO__FILE_CHUNK__INIT;
    chunk.content = (ProtobufCBinaryData){size, evbuffer_pullup(rpc->file, size)};
    frame_append(rpc->outgoing, &chunk.base);
    evbuffer_drain(rpc->file, size);
}

/* A dialogue's next request waits until the client has taken the answer to the last. */
static void take_requests(struct rpc *rpc) {
    while (!rpc->is_finished && !has_unsent(rpc)) {
        ProtobufCMessage *request;
        const struct frame_fault *fault =
            frame_take(rpc->incoming, rpc->method->request_type, LARGEST_REQUEST, &request);
        if (fault)
            rpc_finish(rpc, fault->status, fault->reason);
        if (!request)
            break;
        if (rpc->method->is_dialogue)
            rpc->method->answer(rpc, request);
        else if (rpc->request)
            rpc_finish(rpc, GRPC_INTERNAL, "this method takes one request");
        protobuf_c_message_free_unpacked(rpc->request, NULL);
        rpc->request = request;
    }
    if (!rpc->has_whole_request || rpc->is_finished || has_unsent(rpc))
        return;
    if (evbuffer_get_length(rpc->incoming) || !(rpc->request || rpc->method->is_dialogue))
        rpc_finish(rpc, GRPC_INTERNAL, "the request is cut short");
    else if (rpc->method->is_dialogue)
        rpc_finish(rpc, GRPC_OK, NULL);
    else
        rpc->method->answer(rpc, rpc->request);
}

/* nghttp2 asks only for as much as the client's flow-control window allows. */
static ssize_t give_data(nghttp2_session *session, int32_t id, uint8_t *bytes, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *connection) {
    (void)session, (void)id, (void)connection;
    struct rpc *rpc = source->ptr;
    if (!evbuffer_get_length(rpc->outgoing))
        frame_next_chunk(rpc);
    int size = evbuffer_remove(rpc->outgoing, bytes, room);
    if (size)
        rpc->waited_ns = 0;
    if (rpc->method->is_dialogue)
        take_requests(rpc);
    if (!rpc->is_finished || has_unsent(rpc))
        return size ? size : NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    submit_trailers(rpc, false);
    return size;
}

static void respond(struct rpc *rpc) {
    const nghttp2_nv headers[] = {link_header(":status", "200"),
                                  link_header("content-type", GRPC_CONTENT_TYPE)};
    if (rpc->is_responding)
        nghttp2_session_resume_data(rpc->link->session, rpc->stream_id);
    else if (!has_unsent(rpc))
        submit_trailers(rpc, true);
    else
        nghttp2_submit_response(rpc->link->session, rpc->stream_id, headers, ARRAY_SIZE(headers),
                                &(nghttp2_data_provider){{.ptr = rpc}, give_data});
    rpc->is_responding = true;
    link_wake(rpc->link);
}

void rpc_send(struct rpc *rpc, const ProtobufCMessage *message) {
    frame_append(rpc->outgoing, message);
    respond(rpc);
}

void rpc_finish(struct rpc *rpc, enum grpc_status status, const char *message) {
    abandon_call(rpc);
    rpc->is_finished = true;
    rpc->status = status;
    rpc->encoded_message = grpc_message_encode(message ? message : "");
    rpc->waited_ns = 0;
    respond(rpc);
}

void rpc_reply(struct rpc *rpc, const ProtobufCMessage *message) {
    frame_append(rpc->outgoing, message);
    rpc_finish(rpc, GRPC_OK, NULL);
}

bool rpc_call_is_done(struct rpc *rpc, enum call_outcome outcome, const struct reply *reply) {
    static const enum grpc_status statuses[] = {
        [CALL_REFUSED] = GRPC_FAILED_PRECONDITION,
        [CALL_TOO_LONG] = GRPC_INVALID_ARGUMENT,
        [CALL_BUSY] = GRPC_RESOURCE_EXHAUSTED,
        [CALL_UNANSWERED] = GRPC_UNAVAILABLE,
    };
    rpc->call = NULL;
    if (outcome != CALL_DONE)
        rpc_finish(rpc, statuses[outcome], call_failure(reply));
    return outcome == CALL_DONE;
}

void rpc_abort(struct rpc *rpc, enum grpc_status status, const char *message) {
    if (!rpc->is_finished && !has_unsent(rpc)) {
        rpc_finish(rpc, status, message);
        return;
    }
    nghttp2_submit_rst_stream(rpc->link->session, NGHTTP2_FLAG_NONE, rpc->stream_id,
                              NGHTTP2_CANCEL);
    evbuffer_drain(rpc->incoming, SIZE_MAX);
    rpc->waited_ns = 0;
    link_wake(rpc->link);
}

static void on_deadline(evutil_socket_t unused, short events, void *rpc) {
    (void)unused, (void)events;
    rpc_abort(rpc, GRPC_DEADLINE_EXCEEDED, "the call's deadline has passed");
}

void rpc_accept(struct rpc *rpc, const struct method *method, int64_t timeout_ns) {
    rpc->method = method;
    if (timeout_ns == INT64_MAX)
        return;
    rpc->deadline = evtimer_new(rpc->list->server->base, on_deadline, rpc);
    evtimer_add(rpc->deadline, (&(struct timeval){timeout_ns / SECOND_NS,
                                                  timeout_ns % SECOND_NS / MICROSECOND_NS}));
}

void rpc_refuse_as_http(struct rpc *rpc, const char *http_status) {
    const nghttp2_nv header = link_header(":status", http_status);
    nghttp2_submit_response(rpc->link->session, rpc->stream_id, &header, 1, NULL);
    rpc->is_finished = true;
}

void rpc_receive(struct rpc *rpc, const uint8_t *bytes, size_t size) {
    if (!rpc->method || rpc->is_finished)
        return;
    evbuffer_add(rpc->incoming, bytes, size);
    take_requests(rpc);
    if (!rpc->is_finished && has_unsent(rpc) &&
        evbuffer_get_length(rpc->incoming) > LARGEST_REQUEST)
        rpc_finish(rpc, GRPC_RESOURCE_EXHAUSTED, "too many requests are waiting");
}

void rpc_end_request(struct rpc *rpc) {
    rpc->has_whole_request = true;
    if (rpc->method)
        take_requests(rpc);
}
