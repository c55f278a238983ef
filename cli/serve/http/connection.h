/* What libevent's HTTP server does not do for its connections: limit their number, give a request
 * a deadline as a whole, and notice a client that leaves while it waits for a reply. */
#pragma once

#include <event2/http.h>
#include <event2/listener.h>

#include "cli/serve/server.h"

struct connections {
    struct server *server;
    const struct endpoint *endpoint;
    struct evconnlistener *listener;
    struct connection *list;
    size_t count;
};

struct connection {
    struct connections *all;
    struct bufferevent *stream;
    struct evhttp_connection *http;
    struct event *deadline, *watch;
    bool is_surplus; /* Over MOST_CONNECTIONS: it is kept only to be told so. */
    bool is_busy;    /* From a request's arrival until its reply has been written. */

    /* Called if the connection closes while this is set. */
    void (*on_close)(void *context);
    void *context;

    struct connection *next;
};

/* For evhttp_set_bevcb, with a struct connections. */
struct bufferevent *connections_accept(struct event_base *base, void *connections);

/* Call for each request as it arrives. */
struct connection *connections_take_request(struct connections *all,
                                            struct evhttp_request *request);

/* From now until it is told otherwise, closes the connection when the client shuts its end. */
void connection_watch_client(struct connection *connection, bool is_watching);
