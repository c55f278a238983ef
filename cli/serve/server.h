/* What the HTTP and gRPC sides of `prof serve` share: their sockets, who may use them, and one
 * event loop in one thread. Nothing that runs in the loop may block. */
#pragma once

#include <event2/bufferevent.h>
#include <event2/event.h>

#include "cli/collectors.h"
#include "cli/serve/options.h"
#include "cli/serve/tls.h"
#include "cli/token.h"

struct endpoint {
    struct address address;
    int fd;       /* Listening; -1 if the protocol was not asked for. The server closes it. */
    SSL_CTX *tls; /* NULL for plain text. */
};

struct server {
    struct endpoint endpoints[PROTOCOL_COUNT];
    struct token token;
    bool exposes_environment;

    /* The rest is set while server_run runs. */
    struct event_base *base;
    /* Always a whole tree, so `pid` is 0. `first_host` is the host that the user named, if any. */
    struct target target;
    bool is_stopping;   /* The target has ended, or a signal came. */
    size_t holds;       /* See server_hold. */
    struct call *calls; /* See call.h. */
    struct job *jobs;   /* See job.h. */
};

/* Checks that the options are safe, and binds the addresses. Returns an exit status, having
 * complained unless it is 0. Call server_close in either case. */
int server_open(struct server *server, const struct serve_options *options);

/* Serves until the target ends or SIGINT, SIGTERM or SIGHUP comes. Then it ends the recordings
 * early, and returns once their replies are out. Returns false if it could not begin. */
bool server_run(struct server *server, const struct target *target);

/* Holds back the signals that stop a server until server_run can take them. */
void server_defer_signals(void);

void server_close(struct server *server);

/* Hold from a request's arrival until its reply has been written or its client has left. */
void server_hold(struct server *server);
void server_release(struct server *server);

/* A stream, with TLS if the endpoint has it, that owns the accepted `fd`. That may be -1 for now.
 */
struct bufferevent *server_stream(const struct server *server, const struct endpoint *endpoint,
                                  int fd);

enum admission { ADMITTED, REFUSED_TOKEN, REFUSED_HOST };

/* For each request, with its headers Authorization and Host (or :authority); NULL if absent. */
enum admission server_admit(const struct server *server, const struct endpoint *endpoint,
                            const char *authorization, const char *host);
