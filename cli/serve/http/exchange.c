#include "cli/serve/http/exchange.h"

#include <stdlib.h>

#include "proto/array.h"
#include "proto/format.h"

static void clear_answer(struct answer *answer) {
    if (answer->call)
        call_abandon(answer->call);
    reply_clear(&answer->reply);
}

static void destroy(struct exchange *exchange) {
    exchange->connection->on_close = NULL;
    connection_watch_client(exchange->connection, false);
    if (exchange->job)
        job_abandon(exchange->job);
    clear_answer(&exchange->status);
    clear_answer(&exchange->gc);
    clear_answer(&exchange->baseline);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        clear_answer(&exchange->profiles[kind]);
    free(exchange->file_name);
    free(exchange);
}

static void on_close(void *context) {
    struct exchange *exchange = context;
    /* When it meets an error itself, libevent leaves an unanswered request to its handler. */
    if (!evhttp_request_get_connection(exchange->request))
        evhttp_request_free(exchange->request);
    destroy(exchange);
}

struct exchange *exchange_begin(struct connection *connection, struct evhttp_request *request) {
    struct exchange *exchange = XNEW(struct exchange);
    *exchange = (struct exchange){
        .server = connection->all->server, .request = request, .connection = connection};
    connection->on_close = on_close;
    connection->context = exchange;
    return exchange;
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value) {
    evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

/* The body is in the request's output buffer. */
static void send_reply(struct exchange *exchange, int status, const char *content_type) {
    struct evhttp_request *request = exchange->request;
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    char length[32];
    snprintf(length, sizeof length, "%zu", evbuffer_get_length(body));
    exchange_add_header(exchange, "Content-Length", length);
    exchange_add_header(exchange, "Content-Type", content_type);
    exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
    exchange_add_header(exchange, "Cache-Control", "no-store");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    destroy(exchange);
    evhttp_send_reply(request, status, NULL, NULL);
}

static void send_success(struct exchange *exchange) {
    if (exchange->file_name) {
        char *disposition = formatted("attachment; filename=\"%s\"", exchange->file_name);
        exchange_add_header(exchange, "Content-Disposition", disposition);
        free(disposition);
    }
    send_reply(exchange, HTTP_OK, exchange->content_type);
}

void exchange_reply(struct exchange *exchange, const void *body, size_t size) {
    if (size)
        evbuffer_add(evhttp_request_get_output_buffer(exchange->request), body, size);
    send_success(exchange);
}

void exchange_refuse(struct exchange *exchange, int status, const char *format, ...) {
    struct evbuffer *body = evhttp_request_get_output_buffer(exchange->request);
    va_list arguments;
    va_start(arguments, format);
    evbuffer_add_vprintf(body, format, arguments);
    va_end(arguments);
    evbuffer_add(body, "\n", 1);
    exchange_add_header(exchange, "X-Go-Pprof", "1");
    send_reply(exchange, status, TEXT_TYPE);
}

static void on_job_done(void *context, struct evbuffer *output, const char *failure) {
    struct exchange *exchange = context;
    exchange->job = NULL;
    if (failure) {
        exchange_refuse(exchange, HTTP_INTERNAL, "%s", failure);
        return;
    }
    evbuffer_add_buffer(evhttp_request_get_output_buffer(exchange->request), output);
    send_success(exchange);
}

void exchange_reply_by_job(struct exchange *exchange, job_work *work) {
    exchange->job = job_start(exchange->server, work, on_job_done, exchange);
}

static void on_answer(void *context, enum call_outcome outcome, struct reply *reply) {
    static const int statuses[] = {[CALL_REFUSED] = HTTP_INTERNAL,
                                   [CALL_TOO_LONG] = HTTP_BADREQUEST,
                                   [CALL_BUSY] = HTTP_SERVUNAVAIL,
                                   [CALL_UNANSWERED] = HTTP_SERVUNAVAIL};
    struct answer *answer = context;
    struct exchange *exchange = answer->exchange;
    answer->call = NULL;
    if (outcome != CALL_DONE && !answer->may_fail) {
        exchange_refuse(exchange, statuses[outcome], "%s", call_failure(reply));
        return;
    }
    answer->reply = *reply;
    *reply = (struct reply){0};
    if (--exchange->unanswered == 0)
        exchange->next_step(exchange);
}

void exchange_command(struct exchange *exchange, struct answer *answer, const char *line) {
    exchange->unanswered++;
    answer->exchange = exchange;
    answer->call = call_command(exchange->server, line, on_answer, answer);
}

void exchange_fetch(struct exchange *exchange, struct answer *answer, enum kind kind,
                    int64_t duration_ns) {
    exchange->unanswered++;
    answer->exchange = exchange;
    answer->call =
        call_fetch(exchange->server, kind, duration_ns, exchange->pid, on_answer, answer);
    /* As in Go, a client that shuts only its sending side still gets what needs no waiting. */
    if (duration_ns)
        connection_watch_client(exchange->connection, true);
}

void exchange_then(struct exchange *exchange, exchange_step *step) {
    exchange->next_step = step;
}

pid_t *exchange_hosts(const struct exchange *exchange, size_t *count) {
    const struct reply *status = &exchange->status.reply;
    pid_t *hosts = NULL;
    *count = 0;
    for (size_t at = 0; (at = reply_next_item(status, at, "hosts"));) {
        pid_t pid = (pid_t)reply_find_number(status, at, "pid");
        if (exchange->pid && pid != exchange->pid)
            continue;
        ARRAY_APPEND(hosts, *count, pid);
        if (pid == exchange->server->target.first_host) {
            hosts[*count - 1] = hosts[0];
            hosts[0] = pid;
        }
    }
    return hosts;
}
