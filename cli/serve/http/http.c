#include "cli/serve/http/http.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "cli/serve/http/query.h"
#include "cli/serve/http/routes.h"
#include "cli/serve/limits.h"
#include "preload/control/quantity.h"

struct service {
    struct evhttp *http;
    struct connections connections;
};

const struct route route_table[] = {
    {"", route_index, .needs_hosts = true},
    {"report", route_report, .link_query = "seconds=5",
     .description = "The next 5 seconds in one page: flame graphs, locks and requests."},
    {"profile", route_recording, KIND_CPU, .link_query = "seconds=30",
     .description = "Where CPU time goes in the next 30 seconds."},
    {"wall", route_recording, KIND_WALL, .link_query = "seconds=30",
     .description = "The same for every thread's time, running or not."},
    {"heap", route_snapshot, KIND_HEAP, .link_query = "debug=1",
     .description = "Memory in use. gc=1 first has the allocator return what is free."},
    {"allocs", route_snapshot, KIND_ALLOCS, .link_query = "debug=1",
     .description = "All allocations so far."},
    {"peak", route_snapshot, KIND_PEAK, .link_query = "debug=1",
     .description = "What was in use at the high-water mark."},
    {"mutex", route_snapshot, KIND_MUTEX, .link_query = "debug=1",
     .description = "The holders of locks that others waited for."},
    {"block", route_snapshot, KIND_BLOCK, .link_query = "debug=1",
     .description = "Waits for locks, conditions and threads."},
    {"goroutine", route_snapshot, KIND_THREADS, .link_query = "debug=2",
     .description = "Every thread's stack, now."},
    {"threads", route_snapshot, .kind = KIND_THREADS},
    {"threadcreate", route_snapshot, KIND_THREADCREATE, .link_query = "debug=1",
     .description = "The stacks that created threads."},
    {"trace", route_trace, KIND_TRACE, .link_query = "seconds=1",
     .description = "A timeline of the next second, for Perfetto."},
    {"cmdline", route_cmdline, .needs_hosts = true, .link_query = "",
     .description = "The program's command line."},
    {"symbol", route_symbol, .needs_hosts = true, .takes_post = true, .link_query = "",
     .description = "The names of addresses, given as 0xADDRESS+0xADDRESS..."},
    {0},
};

static const struct route *find_route(const char *path) {
    if (strncmp(path, ROUTE_PREFIX, strlen(ROUTE_PREFIX)) != 0)
        return NULL;
    const struct route *route = route_table;
    while (route->name && strcmp(route->name, path + strlen(ROUTE_PREFIX)) != 0)
        route++;
    return route->name ? route : NULL;
}

static void check_hosts(struct exchange *exchange) {
    size_t count;
    free(exchange_hosts(exchange, &count));
    if (count)
        exchange->route->handle(exchange);
    else if (exchange->pid)
        exchange_refuse(exchange, HTTP_NOTFOUND, "process %d is not in this tree", exchange->pid);
    else
        exchange_refuse(exchange, HTTP_SERVUNAVAIL, "the program has ended");
}

static void follow_route(struct exchange *exchange) {
    char text[QUERY_VALUE_SIZE];
    int64_t pid = 0;
    if (*query_value(exchange->request, "pid", text) &&
        (!quantity_parse(QUANTITY_COUNT, text, &pid) || !pid || pid > INT32_MAX)) {
        exchange_refuse(exchange, HTTP_BADREQUEST,
                        "invalid value for \"pid\" - must be a positive integer");
    } else if ((exchange->pid = (pid_t)pid) || exchange->route->needs_hosts) {
        exchange_command(exchange, &exchange->status, "status");
        exchange_then(exchange, check_hosts);
    } else {
        exchange->route->handle(exchange);
    }
}

static void find_and_follow_route(struct exchange *exchange) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange->request));
    path = path ? path : "";
    const struct route *route = exchange->route = find_route(path);
    enum evhttp_cmd_type method = evhttp_request_get_command(exchange->request);
    if (!strcmp(path, "/") || !strcmp(path, "/debug/pprof")) {
        exchange_add_header(exchange, "Location", ROUTE_PREFIX);
        exchange_refuse(exchange, HTTP_MOVEPERM, "see " ROUTE_PREFIX);
    } else if (!route) {
        exchange_refuse(exchange, HTTP_NOTFOUND, "Unknown profile; " ROUTE_PREFIX " lists them");
    } else if (!(method & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)) &&
               !(method == EVHTTP_REQ_POST && route->takes_post)) {
        exchange_add_header(exchange, "Allow", route->takes_post ? "GET, HEAD, POST" : "GET, HEAD");
        exchange_refuse(exchange, HTTP_BADMETHOD, "Method Not Allowed");
    } else {
        follow_route(exchange);
    }
}

static void on_request(struct evhttp_request *request, void *context) {
    struct connections *connections = context;
    struct connection *connection = connections_take_request(connections, request);
    struct exchange *exchange = exchange_begin(connection, request);
    struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    enum admission admission = server_admit(connections->server, connections->endpoint,
                                            evhttp_find_header(headers, "Authorization"),
                                            evhttp_find_header(headers, "Host"));
    if (connection->is_surplus || admission != ADMITTED)
        exchange_add_header(exchange, "Connection", "close");
    if (connection->is_surplus) {
        exchange_refuse(exchange, HTTP_SERVUNAVAIL,
                        "%d connections are open, which is the most there can be",
                        MOST_CONNECTIONS);
    } else if (admission == REFUSED_TOKEN) {
        exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"prof\"");
        exchange_add_header(exchange, "WWW-Authenticate", "Basic realm=\"prof\"");
        exchange_refuse(exchange, HTTP_UNAUTHORIZED,
                        "the token is missing or wrong; send it as a bearer token, or as the "
                        "password of any user");
    } else if (admission == REFUSED_HOST) {
        exchange_refuse(exchange, HTTP_FORBIDDEN,
                        "without a token, the Host header must be localhost or a loopback address");
    } else if (connections->server->is_stopping) {
        exchange_refuse(exchange, HTTP_SERVUNAVAIL, "the server is stopping");
    } else {
        find_and_follow_route(exchange);
    }
}

void *http_start(struct server *server, const struct endpoint *endpoint) {
    struct service *service = XNEW(struct service);
    struct evconnlistener *listener =
        evconnlistener_new(server->base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, endpoint->fd);
    struct evhttp *http = evhttp_new(server->base);
    if (!listener || !http || !evhttp_bind_listener(http, listener))
        xmalloc_failed(0);
    *service = (struct service){http, {server, endpoint, .listener = listener}};
    evhttp_set_bevcb(http, connections_accept, &service->connections);
    evhttp_set_gencb(http, on_request, &service->connections);
    evhttp_set_allowed_methods(http, UINT16_MAX); /* So that the refusal is 405, as Go's is. */
    evhttp_set_max_headers_size(http, LARGEST_HEADERS);
    evhttp_set_max_body_size(http, LARGEST_REQUEST);
    evhttp_set_flags(http, EVHTTP_SERVER_LINGERING_CLOSE); /* Or a reset would hide the 413. */
    evhttp_set_timeout(http, IDLE_PATIENCE_S);
    return service;
}

void http_stop(void *context) {
    struct service *service = context;
    service->connections.listener = NULL; /* It is freed before the connections are. */
    evhttp_free(service->http);
    free(service);
}
