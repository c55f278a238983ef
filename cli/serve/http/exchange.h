/* One HTTP request, from its arrival to its reply.
 *
 * A request is handled in steps. Each step ends with one call of exchange_then or of a function
 * that replies, after which the exchange must not be touched. If the client leaves, its calls and
 * its job are abandoned, and no further step runs. */
#pragma once

#include "cli/serve/call.h"
#include "cli/serve/http/connection.h"
#include "cli/serve/job.h"

#define BINARY_TYPE "application/octet-stream"
#define TEXT_TYPE "text/plain; charset=utf-8"
#define HTML_TYPE "text/html; charset=utf-8"

enum { HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403 };

struct exchange;
typedef void exchange_step(struct exchange *exchange);

/* A call to the collector, and then its reply. */
struct answer {
    struct exchange *exchange;
    struct call *call;
    bool may_fail;
    struct reply reply;
};

struct exchange {
    struct server *server;
    struct evhttp_request *request;
    const struct route *route;
    pid_t pid; /* From ?pid=; 0 for the whole tree. */

    struct answer status, gc, profiles[KIND_COUNT], baseline;

    const char *content_type;
    char *file_name; /* From malloc, if the reply is a download. Never a client's text. */

    /* Private. */
    struct connection *connection;
    size_t unanswered;
    exchange_step *next_step;
    struct job *job;
};

struct exchange *exchange_begin(struct connection *connection, struct evhttp_request *request);

/* Both fill in `answer`, one of the exchange's own. Unless it may fail, its failure is the reply.
 */
void exchange_command(struct exchange *exchange, struct answer *answer, const char *line);
void exchange_fetch(struct exchange *exchange, struct answer *answer, enum kind kind,
                    int64_t duration_ns);

/* Runs the step once those calls, of which there must be some, are answered. */
void exchange_then(struct exchange *exchange, exchange_step *step);

/* The hosts in the answer to `status` that the request is about, the one that the server was given
 * first. Free the array. */
pid_t *exchange_hosts(const struct exchange *exchange, size_t *count);

void exchange_reply(struct exchange *exchange, const void *body, size_t size);

/* `work` gets the exchange as its context, and writes the body. */
void exchange_reply_by_job(struct exchange *exchange, job_work *work);

void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* In the form that pprof shows to its user. */
__attribute__((format(printf, 3, 4))) void exchange_refuse(struct exchange *exchange, int status,
                                                           const char *format, ...);
