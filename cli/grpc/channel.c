#include "cli/grpc/channel.h"

#include "cli/complain.h"
#include "cli/grpc/dial.h"
#include "cli/grpc/link.h"
#include "cli/grpc/service.h"
#include "proto/format.h"
#include "proto/pprof_reader.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#define TICK_NS (50 * MILLISECOND_NS)

enum { MOST_MESSAGE_BYTES = 4 << 20, WINDOW_BYTES = 4 << 20, NO_STATUS = -1 };

struct stream {
    struct exchange exchange; /* First, so that an exchange is its stream. */
    const ProtobufCMethodDescriptor *method;
    struct evbuffer *outgoing, *incoming;
    long http_status, status;
    char *status_message, *failure;
    struct stream *next;
};

struct channel {
    struct link link; /* First, so that a link is its channel. */
    struct event_base *base;
    struct event *tick;
    const char *url;
    char *token;
    bool has_ended;
    struct stream *streams;
};

/* Takes over `failure`, which is NULL for a success. The first outcome stands. */
static void conclude(struct stream *stream, char *failure) {
    if (stream->exchange.is_over)
        free(failure);
    else
        stream->failure = failure;
    stream->exchange.is_over = true;
}

static char *failure_at_close(const struct stream *stream, uint32_t error_code) {
    if (stream->status == NO_STATUS && error_code != NGHTTP2_NO_ERROR)
        return formatted("the server broke off the call (%s)", nghttp2_http2_strerror(error_code));
    if (stream->status == NO_STATUS)
        return formatted("the answer is not gRPC (HTTP status %ld)", stream->http_status);
    if (stream->status != GRPC_OK)
        return formatted("%.1000s (%s)%s",
                         stream->status_message ? stream->status_message : "the call failed",
                         grpc_status_name(stream->status),
                         stream->status == GRPC_UNAUTHENTICATED ? "; see --token-file" : "");
    bool is_whole = !evbuffer_get_length(stream->incoming) &&
                    (stream->exchange.content || stream->exchange.response);
    return is_whole ? NULL : xstrdup("the answer is cut short");
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t error_code, void *channel) {
    (void)channel;
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (stream)
        conclude(stream, failure_at_close(stream, error_code));
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *channel) {
    (void)name_size, (void)value_size, (void)flags, (void)channel;
    struct stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    const char *key = (const char *)name, *text = (const char *)value;
    if (!stream)
        return 0;
    if (!strcmp(key, ":status"))
        quantity_parse(QUANTITY_COUNT, text, &stream->http_status);
    else if (!strcmp(key, "grpc-status"))
        quantity_parse(QUANTITY_COUNT, text, &stream->status);
    else if (!strcmp(key, "grpc-message") && !stream->status_message)
        stream->status_message = grpc_message_decode(text);
    return 0;
}

/* Takes over the message. */
static void deliver(struct stream *stream, ProtobufCMessage *message) {
    struct exchange *exchange = &stream->exchange;
    if (!exchange->content && !exchange->response) {
        exchange->response = message;
        return;
    }
    const Proto__FileChunk *chunk = (Proto__FileChunk *)message;
    if (!exchange->content)
        conclude(stream, xstrdup("the server answered twice"));
    else if (evbuffer_get_length(exchange->content) + chunk->content.len > PPROF_MAX_BYTES)
        conclude(stream, formatted("the answer is over %d GiB", PPROF_MAX_BYTES >> 30));
    else if (chunk->content.len)
        evbuffer_add(exchange->content, chunk->content.data, chunk->content.len);
    protobuf_c_message_free_unpacked(message, NULL);
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t size, void *channel) {
    (void)flags, (void)channel;
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (!stream || stream->exchange.is_over || stream->http_status != 200)
        return 0;
    stream->exchange.quiet_ns = 0;
    evbuffer_add(stream->incoming, bytes, size);
    while (!stream->exchange.is_over) {
        ProtobufCMessage *message;
        const struct frame_fault *fault =
            frame_take(stream->incoming, stream->method->output, MOST_MESSAGE_BYTES, &message);
        if (fault)
            conclude(stream, xstrdup(fault->reason));
        if (!message)
            break;
        deliver(stream, message);
    }
    return 0;
}

static ssize_t send_request(nghttp2_session *session, int32_t id, uint8_t *bytes, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *channel) {
    (void)session, (void)id, (void)channel;
    int size = evbuffer_remove(source->ptr, bytes, room);
    if (!evbuffer_get_length(source->ptr))
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return size;
}

static void on_end(struct link *link) {
    ((struct channel *)link)->has_ended = true;
}

/* Counting ticks leaves out any time for which this process was stopped. */
static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct channel *channel = context;
    for (struct stream *stream = channel->streams; stream; stream = stream->next)
        if ((stream->exchange.quiet_ns += TICK_NS) - stream->exchange.delay_ns >
            REMOTE_PATIENCE_S * SECOND_NS)
            conclude(stream, formatted("no answer for %d s", REMOTE_PATIENCE_S));
}

static nghttp2_session *create_session(void) {
    nghttp2_session_callbacks *callbacks;
    nghttp2_session *session;
    if (nghttp2_session_callbacks_new(&callbacks))
        xmalloc_failed(0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    if (nghttp2_session_client_new(&session, callbacks, NULL))
        xmalloc_failed(0);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, false},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES}};
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, ARRAY_SIZE(settings));
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES);
    return session;
}

static bool answers_ping(struct channel *channel) {
    const Proto__StringType *answer = channel_call(channel, "Ping", NULL);
    return answer && (!strcmp(answer->message, "pong") ||
                      complain("%s answers Ping with '%.60s'", channel->url, answer->message));
}

struct channel *channel_open(const char *url, const struct remote_options *options) {
    struct channel *channel = XNEW(struct channel);
    *channel = (struct channel){.link.on_end = on_end, .base = event_base_new(), .url = url};
    if (remote_token(url, options, &channel->token))
        channel->link.socket = dial(channel->base, url, options->cacert);
    if (channel->link.socket) {
        channel->link.session = create_session();
        link_start(&channel->link);
        channel->tick = event_new(channel->base, -1, EV_PERSIST, on_tick, channel);
        event_add(channel->tick, &(struct timeval){0, TICK_NS / MICROSECOND_NS});
        if (answers_ping(channel))
            return channel;
    }
    channel_close(channel);
    return NULL;
}

void channel_close(struct channel *channel) {
    if (channel->link.socket) {
        link_close(&channel->link);
        event_free(channel->tick);
    }
    for (struct stream *stream; (stream = channel->streams); free(stream)) {
        channel->streams = stream->next;
        protobuf_c_message_free_unpacked(stream->exchange.response, NULL);
        if (stream->exchange.content)
            evbuffer_free(stream->exchange.content);
        evbuffer_free(stream->outgoing);
        evbuffer_free(stream->incoming);
        free(stream->status_message);
        free(stream->failure);
    }
    event_base_free(channel->base);
    free(channel->token);
    free(channel);
}

static void submit(struct channel *channel, struct stream *stream) {
    char *path = formatted("/%s/%s", proto__profile_service__descriptor.name, stream->method->name);
    char *authority = remote_authority(channel->url);
    char *authorization = concat("Bearer ", channel->token, NULL);
    const nghttp2_nv headers[] = {
        link_header(":method", "POST"),
        link_header(":scheme", remote_is_tls(channel->url) ? "https" : "http"),
        link_header(":authority", authority),
        link_header(":path", path),
        link_header("content-type", GRPC_CONTENT_TYPE),
        link_header("te", "trailers"),
        link_header("user-agent", "prof/" LIBPROF_VERSION),
        link_header("authorization", authorization),
    };
    nghttp2_data_provider body = {{.ptr = stream->outgoing}, send_request};
    int32_t id = nghttp2_submit_request(channel->link.session, NULL, headers,
                                        ARRAY_SIZE(headers) - !channel->token, &body, stream);
    if (id < 0)
        conclude(stream, xstrdup(nghttp2_strerror(id)));
    link_wake(&channel->link);
    free(path);
    free(authority);
    free(authorization);
}

struct exchange *channel_begin(struct channel *channel, const char *method,
                               const ProtobufCMessage *request, int64_t delay_ns) {
    static const Google__Protobuf__Empty empty = GOOGLE__PROTOBUF__EMPTY__INIT;
    struct stream *stream = XNEW(struct stream);
    *stream = (struct stream){
        .exchange.delay_ns = delay_ns,
        .method = protobuf_c_service_descriptor_get_method_by_name(
            &proto__profile_service__descriptor, method),
        .outgoing = evbuffer_new(),
        .incoming = evbuffer_new(),
        .status = NO_STATUS,
        .next = channel->streams,
    };
    channel->streams = stream;
    if (stream->method->output == &proto__file_chunk__descriptor)
        stream->exchange.content = evbuffer_new();
    frame_append(stream->outgoing, request ? request : &empty.base);
    submit(channel, stream);
    return &stream->exchange;
}

void channel_run(struct channel *channel) {
    if (!channel->has_ended)
        event_base_loop(channel->base, EVLOOP_ONCE);
    for (struct stream *stream = channel->streams; stream && channel->has_ended;
         stream = stream->next)
        conclude(stream, xstrdup(stream->next || remote_is_tls(channel->url)
                                     ? "the server closed the connection"
                                     : "the server closed the connection; is it gRPC, and does "
                                       "it want grpcs://?"));
}

bool channel_await(struct channel *channel, struct exchange *exchange) {
    while (!exchange->is_over)
        channel_run(channel);
    const struct stream *stream = (struct stream *)exchange;
    return !stream->failure ||
           complain("%s: %s: %s", channel->url, stream->method->name, stream->failure);
}

const void *channel_call(struct channel *channel, const char *method,
                         const ProtobufCMessage *request) {
    struct exchange *exchange = channel_begin(channel, method, request, 0);
    return channel_await(channel, exchange) ? exchange->response : NULL;
}
