#include "cli/serve/grpc/connections.h"

#include "cli/serve/grpc/admission.h"
#include "cli/serve/limits.h"
#include "preload/control/quantity.h"
#include "proto/list.h"

#include <event2/listener.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK_NS (250 * MILLISECOND_NS)
#define PATIENCE_NS (IDLE_PATIENCE_S * SECOND_NS)
#define SURPLUS_PATIENCE_NS (5 * SECOND_NS)
#define FAREWELL_NS SECOND_NS

/* So many connections beyond the limit are told why they are refused; the rest are just closed. */
enum { MOST_SURPLUS = 32 };

struct listener {
    struct rpc_list rpcs;
    const struct endpoint *endpoint;
    struct evconnlistener *acceptor;
    struct event *tick;
    nghttp2_session_callbacks *callbacks;
    struct connection *connections;
    size_t connection_count;
};

struct connection {
    struct link link; /* First, so that a link is its connection. */
    struct listener *listener;
    bool is_surplus, holds_server;
    int64_t idle_ns; /* Without a call. */
    int64_t sent_ns; /* Since the last reply was handed to the kernel. */
    struct connection *next;
};

static struct rpc *rpc_of(nghttp2_session *session, int32_t stream_id) {
    return nghttp2_session_get_stream_user_data(session, stream_id);
}

static bool opens_call(const nghttp2_frame *frame) {
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static bool ends_stream(const nghttp2_frame *frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static void set_hold(struct connection *connection, bool holds) {
    if (holds != connection->holds_server)
        (holds ? server_hold : server_release)(connection->listener->rpcs.server);
    connection->holds_server = holds;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    struct connection *connection = context;
    int32_t id = frame->hd.stream_id;
    if (opens_call(frame))
        nghttp2_session_set_stream_user_data(
            session, id, rpc_create(&connection->listener->rpcs, &connection->link, id));
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *connection) {
    (void)name_size, (void)value_size, (void)flags, (void)connection;
    struct rpc *rpc = rpc_of(session, frame->hd.stream_id);
    if (rpc && opens_call(frame))
        admission_note_header(rpc, (const char *)name, (const char *)value);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    struct connection *connection = context;
    struct rpc *rpc = rpc_of(session, frame->hd.stream_id);
    if (!rpc)
        return 0;
    if (opens_call(frame) && !rpc->is_finished)
        admission_decide(rpc, connection->listener->endpoint, connection->is_surplus);
    /* Only accepted calls keep a connection open. */
    if (opens_call(frame) && rpc->method) {
        connection->idle_ns = connection->sent_ns = 0;
        set_hold(connection, true);
    }
    if (ends_stream(frame))
        rpc_end_request(rpc);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t size, void *connection) {
    (void)flags, (void)connection;
    struct rpc *rpc = rpc_of(session, id);
    if (rpc)
        rpc_receive(rpc, bytes, size);
    return 0;
}

/* A call that is answered before its request has ended would otherwise stay open. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *connection) {
    (void)connection;
    int32_t id = frame->hd.stream_id;
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(session, id) == 0)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t error, void *connection) {
    (void)error, (void)connection;
    struct rpc *rpc = rpc_of(session, id);
    nghttp2_session_set_stream_user_data(session, id, NULL);
    if (rpc)
        rpc_destroy(rpc);
    return 0;
}

static void hang_up(struct link *link) {
    struct connection *connection = (struct connection *)link;
    struct listener *listener = connection->listener;
    for (struct rpc *rpc = listener->rpcs.first, *next; rpc; rpc = next) {
        next = rpc->next;
        if (rpc->link == link)
            rpc_destroy(rpc);
    }
    LIST_UNLINK(listener->connections, connection);
    listener->connection_count--;
    set_hold(connection, false);
    link_close(link);
    free(connection);
}

static void on_accept(struct evconnlistener *acceptor, evutil_socket_t fd, struct sockaddr *peer,
                      int peer_size, void *context) {
    (void)acceptor, (void)peer, (void)peer_size;
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_RPCS_ON_CONNECTION},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, LARGEST_HEADERS}};
    struct listener *listener = context;
    if (listener->connection_count == MOST_CONNECTIONS + MOST_SURPLUS) {
        close(fd);
        return;
    }
    struct connection *connection = XNEW(struct connection);
    *connection = (struct connection){
        .link = {server_stream(listener->rpcs.server, listener->endpoint, fd), .on_end = hang_up},
        .listener = listener,
        .is_surplus = listener->connection_count++ >= MOST_CONNECTIONS,
        .next = listener->connections};
    listener->connections = connection;
    struct link *link = &connection->link;
    if (nghttp2_session_server_new(&link->session, listener->callbacks, connection))
        xmalloc_failed(0);
    nghttp2_submit_settings(link->session, NGHTTP2_FLAG_NONE, settings, ARRAY_SIZE(settings));
    bufferevent_set_timeouts(link->socket, NULL, &(struct timeval){IDLE_PATIENCE_S, 0});
    link_start(link);
}

/* Out of descriptors, most likely. Trying again at once would spin; the next tick does. */
static void on_accept_error(struct evconnlistener *acceptor, void *listener) {
    (void)listener;
    evconnlistener_disable(acceptor);
}

static void tend_rpc(struct rpc *rpc) {
    struct connection *connection = (struct connection *)rpc->link;
    if (rpc->method)
        connection->idle_ns = 0;
    if (rpc->method && !rpc->method->is_dialogue)
        connection->sent_ns = 0;
    if (!rpc->call && (rpc->waited_ns += TICK_NS) > PATIENCE_NS)
        rpc_abort(rpc, GRPC_DEADLINE_EXCEEDED, "the client has been idle for too long");
}

static void tend_connection(struct connection *connection) {
    struct link *link = &connection->link;
    if (evbuffer_get_length(bufferevent_get_output(link->socket)))
        connection->sent_ns = 0;
    /* To exit at once could reset the connection before the client has read its reply. */
    if ((connection->sent_ns += TICK_NS) >= FAREWELL_NS)
        set_hold(connection, false);
    int64_t patience_ns = connection->is_surplus ? SURPLUS_PATIENCE_NS : PATIENCE_NS;
    connection->idle_ns += TICK_NS;
    if (connection->idle_ns == patience_ns) {
        nghttp2_submit_goaway(link->session, NGHTTP2_FLAG_NONE,
                              nghttp2_session_get_last_proc_stream_id(link->session),
                              NGHTTP2_NO_ERROR, (const uint8_t *)"idle", sizeof "idle" - 1);
        link_wake(link);
    } else if (connection->idle_ns > patience_ns + FAREWELL_NS) {
        hang_up(link);
    }
}

static void on_tick(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct listener *listener = context;
    evconnlistener_enable(listener->acceptor);
    for (struct rpc *rpc = listener->rpcs.first; rpc; rpc = rpc->next)
        tend_rpc(rpc);
    for (struct connection *connection = listener->connections, *next; connection;
         connection = next) {
        next = connection->next;
        tend_connection(connection);
    }
}

void *grpc_start(struct server *server, const struct endpoint *endpoint) {
    struct listener *listener = XNEW(struct listener);
    *listener =
        (struct listener){.rpcs.server = server,
                          .endpoint = endpoint,
                          .acceptor = evconnlistener_new(server->base, on_accept, listener,
                                                         LEV_OPT_CLOSE_ON_EXEC, 0, endpoint->fd),
                          .tick = event_new(server->base, -1, EV_PERSIST, on_tick, listener)};
    if (!listener->acceptor || nghttp2_session_callbacks_new(&listener->callbacks))
        xmalloc_failed(0);
    nghttp2_session_callbacks *callbacks = listener->callbacks;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    evconnlistener_set_error_cb(listener->acceptor, on_accept_error);
    event_add(listener->tick, &(struct timeval){0, TICK_NS / MICROSECOND_NS});
    return listener;
}

void grpc_stop(void *context) {
    struct listener *listener = context;
    for (struct connection *connection = listener->connections, *next; connection;
         connection = next) {
        next = connection->next;
        hang_up(&connection->link);
    }
    evconnlistener_free(listener->acceptor);
    event_free(listener->tick);
    nghttp2_session_callbacks_del(listener->callbacks);
    free(listener);
}
