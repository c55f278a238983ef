#include "cli/serve/http/connection.h"

#include <libiberty/libiberty.h>
#include <poll.h>
#include <stdlib.h>

#include "cli/serve/limits.h"
#include "proto/list.h"

/* Beyond these, clients wait in the socket's queue, which costs no descriptor. */
enum { MOST_SURPLUS = 64, SURPLUS_PATIENCE_S = 2 };

enum { CLIENT_CHECK_US = 200000 };

static void forget(struct evhttp_connection *http, void *context) {
    (void)http;
    struct connection *connection = context;
    struct connections *all = connection->all;
    if (connection->on_close)
        connection->on_close(connection->context);
    if (connection->is_busy)
        server_release(all->server);
    LIST_UNLINK(all->list, connection);
    if (--all->count < MOST_CONNECTIONS + MOST_SURPLUS && all->listener)
        evconnlistener_enable(all->listener);
    event_free(connection->deadline);
    event_free(connection->watch);
    free(connection);
}

static void await_request(struct connection *connection) {
    time_t patience_s = connection->is_surplus ? SURPLUS_PATIENCE_S : IDLE_PATIENCE_S;
    event_add(connection->deadline, &(struct timeval){patience_s, 0});
}

/* libevent 2.1 shows a connection only with its first whole request. Until then, the way to it is
 * the argument that it gives the stream's callbacks, just after connections_accept returns. */
static void adopt(struct connection *connection) {
    void *http;
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &http);
    bufferevent_decref(connection->stream);
    if (!(connection->http = http)) {
        forget(NULL, connection);
        return;
    }
    evhttp_connection_set_closecb(http, forget, connection);
    await_request(connection);
}

static void on_deadline(int fd, short what, void *context) {
    (void)fd, (void)what;
    struct connection *connection = context;
    if (connection->http)
        evhttp_connection_free(connection->http);
    else
        adopt(connection);
}

/* The socket stays readable if the client has sent its next request, so then a timer takes over. */
static void check_client(int fd, short what, void *context) {
    (void)fd, (void)what;
    struct connection *connection = context;
    if (poll(&(struct pollfd){bufferevent_getfd(connection->stream), POLLRDHUP, 0}, 1, 0) > 0) {
        evhttp_connection_free(connection->http);
        return;
    }
    evtimer_assign(connection->watch, connection->all->server->base, check_client, connection);
    event_add(connection->watch, &(struct timeval){0, CLIENT_CHECK_US});
}

void connection_watch_client(struct connection *connection, bool is_watching) {
    event_del(connection->watch);
    if (!is_watching)
        return;
    event_assign(connection->watch, connection->all->server->base,
                 bufferevent_getfd(connection->stream), EV_READ, check_client, connection);
    event_add(connection->watch, NULL);
}

static size_t count_served(const struct connections *all) {
    size_t count = 0;
    for (const struct connection *connection = all->list; connection; connection = connection->next)
        count += !connection->is_surplus;
    return count;
}

struct bufferevent *connections_accept(struct event_base *base, void *connections) {
    struct connections *all = connections;
    struct connection *connection = XNEW(struct connection);
    *connection = (struct connection){.all = all,
                                      .stream = server_stream(all->server, all->endpoint, -1),
                                      .deadline = evtimer_new(base, on_deadline, connection),
                                      .watch = evtimer_new(base, check_client, connection),
                                      .is_surplus = count_served(all) >= MOST_CONNECTIONS,
                                      .next = all->list};
    all->list = connection;
    if (++all->count == MOST_CONNECTIONS + MOST_SURPLUS)
        evconnlistener_disable(all->listener);
    bufferevent_incref(connection->stream); /* Until it is adopted. */
    event_active(connection->deadline, EV_TIMEOUT, 0);
    return connection->stream;
}

static void on_reply_written(struct evhttp_request *request, void *context) {
    (void)request;
    struct connection *connection = context;
    connection->is_busy = false;
    server_release(connection->all->server);
    await_request(connection);
}

struct connection *connections_take_request(struct connections *all,
                                            struct evhttp_request *request) {
    struct connection *connection = all->list;
    while (connection->http != evhttp_request_get_connection(request))
        connection = connection->next;
    /* Places may have come free since it connected. */
    connection->is_surplus = connection->is_surplus && count_served(all) >= MOST_CONNECTIONS;
    connection->is_busy = true;
    server_hold(all->server);
    event_del(connection->deadline);
    evhttp_request_set_on_complete_cb(request, on_reply_written, connection);
    return connection;
}
