#include "cli/serve/server.h"

#include <event2/bufferevent_ssl.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/complain.h"
#include "cli/serve/call.h"
#include "cli/serve/grpc/connections.h"
#include "cli/serve/http/http.h"
#include "cli/serve/limits.h"

enum { TARGET_CHECK_US = 250000 };

/* `start` begins to accept on the endpoint's socket, and returns what `stop` frees once the loop
 * has ended. `stop` abandons the calls that it still has. */
static const struct protocol_info {
    const char *scheme, *path, *alpn_name;
    void *(*start)(struct server *server, const struct endpoint *endpoint);
    void (*stop)(void *service);
} protocols[PROTOCOL_COUNT] = {
    [PROTOCOL_HTTP] = {"http", "/debug/pprof/", "http/1.1", http_start, http_stop},
    [PROTOCOL_GRPC] = {"grpc", "", "h2", grpc_start, grpc_stop},
};

static bool is_safe(const struct server *server, const struct serve_options *options) {
    if (!options->certificate != !options->key)
        return complain("--tls-cert and --tls-key go together");
    if (options->is_insecure || (options->certificate && server->token.is_set))
        return true;
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
        if (options->addresses[protocol].reach == REACH_NETWORK)
            return complain("other machines could reach that --%s address, so it needs TLS "
                            "(--tls-cert, --tls-key) and a token (--token-file or " TOKEN_VARIABLE
                            "), or else --insecure; a bare port is on loopback",
                            protocols[protocol].scheme);
    return true;
}

int server_open(struct server *server, const struct serve_options *options) {
    *server = (struct server){.exposes_environment = options->exposes_environment};
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
        server->endpoints[protocol] = (struct endpoint){options->addresses[protocol], -1, NULL};
    if (!token_load(&server->token, options->token_file))
        return EXIT_FAILURE;
    if (!is_safe(server, options))
        return EXIT_USAGE;
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
        struct endpoint *endpoint = &server->endpoints[protocol];
        if (!endpoint->address.length)
            continue;
        if (options->certificate &&
            !(endpoint->tls = tls_context_create(options->certificate, options->key,
                                                 protocols[protocol].alpn_name)))
            return EXIT_FAILURE;
        if ((endpoint->fd = address_listen(&endpoint->address, IDLE_PATIENCE_S)) < 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

void server_close(struct server *server) {
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
        struct endpoint *endpoint = &server->endpoints[protocol];
        SSL_CTX_free(endpoint->tls);
        if (endpoint->fd >= 0) {
            address_release(&endpoint->address);
            close(endpoint->fd);
        }
    }
}

static void announce(const struct server *server, enum protocol protocol) {
    const struct endpoint *endpoint = &server->endpoints[protocol];
    const char *scheme = protocols[protocol].scheme, *secure = endpoint->tls ? "s" : "";
    char *address = address_format(&endpoint->address);
    enum reach reach = endpoint->address.reach;
    if (reach == REACH_MACHINE && !server->token.is_set)
        complain("other users of this machine can connect to %s; to keep them out, use "
                 "--%s unix:PATH or --token-file",
                 address, scheme);
    else if (reach == REACH_NETWORK && !server->token.is_set)
        complain("anyone who can reach %s can profile the program", address);
    else if (reach == REACH_NETWORK && !endpoint->tls)
        complain("the token and the profiles travel to and from %s unencrypted", address);
    if (reach == REACH_OWNER)
        complain("serving %s%s on %s", scheme, secure, address);
    else
        complain("serving %s%s://%s%s", scheme, secure, address, protocols[protocol].path);
    free(address);
}

void server_hold(struct server *server) {
    server->holds++;
}

void server_release(struct server *server) {
    if (--server->holds == 0)
        event_base_loopexit(server->base, NULL);
}

static void begin_stopping(struct server *server) {
    server->is_stopping = true;
    calls_end_early(server);
    event_base_loopexit(server->base, &(struct timeval){IDLE_PATIENCE_S, 0});
    server_release(server);
}

static void on_signal(int number, short what, void *context) {
    (void)what;
    struct server *server = context;
    if (!server->is_stopping)
        begin_stopping(server);
    else if (number == SIGINT)
        event_base_loopbreak(server->base);
}

static void check_target(int fd, short what, void *context) {
    (void)fd, (void)what;
    struct server *server = context;
    if (!server->is_stopping && target_has_ended(&server->target))
        begin_stopping(server);
}

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

void server_defer_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
        sigaddset(&set, stop_signals[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void watch_signal(struct event *event) {
    struct sigaction inherited;
    sigaction(event_get_signal(event), NULL, &inherited);
    if (inherited.sa_handler != SIG_IGN) /* Or it stays ignored, as nohup wants. */
        event_add(event, NULL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, event_get_signal(event));
    sigprocmask(SIG_UNBLOCK, &one, NULL);
}

static void run_loop(struct server *server) {
    struct event *events[1 + ARRAY_SIZE(stop_signals)] = {
        event_new(server->base, -1, EV_PERSIST, check_target, server)};
    event_add(events[0], &(struct timeval){0, TARGET_CHECK_US});
    for (size_t i = 1; i < ARRAY_SIZE(events); i++) {
        events[i] = evsignal_new(server->base, stop_signals[i - 1], on_signal, server);
        watch_signal(events[i]);
    }
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
        if (server->endpoints[protocol].fd >= 0)
            announce(server, protocol);
    server_hold(server); /* Until it begins to stop. */
    event_base_dispatch(server->base);
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        event_free(events[i]);
}

bool server_run(struct server *server, const struct target *target) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, no job would have an exit status. */
    server->target = *target;
    server->target.first_host = target->pid ? target->pid : target->first_host;
    server->target.pid = 0;
    if (!(server->base = event_base_new()))
        return complain("cannot make an event loop");
    void *services[PROTOCOL_COUNT] = {0};
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
        if (server->endpoints[protocol].fd >= 0)
            services[protocol] = protocols[protocol].start(server, &server->endpoints[protocol]);
    run_loop(server);
    for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++)
        if (services[protocol])
            protocols[protocol].stop(services[protocol]);
    calls_free(server);
    event_base_free(server->base);
    return true;
}

struct bufferevent *server_stream(const struct server *server, const struct endpoint *endpoint,
                                  int fd) {
    if (!endpoint->tls)
        return bufferevent_socket_new(server->base, fd, BEV_OPT_CLOSE_ON_FREE);
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        server->base, fd, SSL_new(endpoint->tls), BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    /* Given no stream, libevent's HTTP server would go on in plain text. */
    if (!stream)
        xmalloc_failed(0);
    bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    return stream;
}

enum admission server_admit(const struct server *server, const struct endpoint *endpoint,
                            const char *authorization, const char *host) {
    if (server->token.is_set)
        return token_matches(&server->token, authorization) ? ADMITTED : REFUSED_TOKEN;
    /* A web page can point its own name at 127.0.0.1, but cannot hide that name. */
    bool is_foreign = host && !authority_is_loopback(host);
    return endpoint->address.reach == REACH_MACHINE && is_foreign ? REFUSED_HOST : ADMITTED;
}
