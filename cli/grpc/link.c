#include "cli/grpc/link.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum { MOST_UNSENT_BYTES = 128 << 10 };

static bool is_backed_up(const struct link *link) {
    return evbuffer_get_length(bufferevent_get_output(link->socket)) >= MOST_UNSENT_BYTES;
}

static void end(struct link *link) {
    bufferevent_disable(link->socket, EV_READ | EV_WRITE);
    event_del(link->flush);
    link->on_end(link);
}

static void flush(evutil_socket_t unused, short events, void *context) {
    (void)unused, (void)events;
    struct link *link = context;
    const uint8_t *bytes;
    ssize_t size = 0;
    while (!is_backed_up(link) && (size = nghttp2_session_mem_send(link->session, &bytes)) > 0)
        bufferevent_write(link->socket, bytes, size);
    bool is_done = !nghttp2_session_want_read(link->session) &&
                   !nghttp2_session_want_write(link->session) &&
                   !evbuffer_get_length(bufferevent_get_output(link->socket));
    if (size < 0 || is_done)
        end(link);
    else if (is_backed_up(link)) /* A peer that reads no answers may ask for no more. */
        bufferevent_disable(link->socket, EV_READ);
    else
        bufferevent_enable(link->socket, EV_READ);
}

static void on_readable(struct bufferevent *socket, void *context) {
    struct link *link = context;
    struct evbuffer *in = bufferevent_get_input(socket);
    size_t size = evbuffer_get_length(in);
    bool is_valid = nghttp2_session_mem_recv(link->session, evbuffer_pullup(in, -1), size) >= 0;
    evbuffer_drain(in, size);
    (is_valid ? link_wake : end)(link);
}

static void on_written(struct bufferevent *socket, void *link) {
    (void)socket;
    link_wake(link);
}

static void on_event(struct bufferevent *socket, short events, void *link) {
    (void)socket;
    (events & BEV_EVENT_CONNECTED ? link_wake : end)(link);
}

void link_start(struct link *link) {
    setsockopt(bufferevent_getfd(link->socket), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    link->flush = event_new(bufferevent_get_base(link->socket), -1, 0, flush, link);
    bufferevent_setcb(link->socket, on_readable, on_written, on_event, link);
    bufferevent_enable(link->socket, EV_READ | EV_WRITE);
    link_wake(link);
}

void link_wake(struct link *link) {
    event_active(link->flush, EV_TIMEOUT, 0);
}

void link_close(struct link *link) {
    nghttp2_session_del(link->session);
    event_free(link->flush);
    bufferevent_free(link->socket);
}

nghttp2_nv link_header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}
