#include "cli/serve/call.h"

#include <errno.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/serve/limits.h"
#include "preload/control/quantity.h"
#include "proto/format.h"
#include "proto/list.h"

struct call {
    struct server *server;
    char *line;
    int64_t duration_ns;
    call_callback *done; /* NULL once abandoned. */
    void *context;
    /* An abandoned call stays SENT until it is answered, since the collector counts it so long. */
    enum { QUEUED, SENT, FAILED } stage;
    bool ends_early;
    enum call_outcome outcome;
    int fd;
    struct event *event;
    struct evbuffer *received;
    struct reply reply;
    struct call *next;
};

static void send_queued(struct server *server);

static void destroy(struct call *call) {
    event_free(call->event);
    if (call->fd >= 0)
        close(call->fd);
    evbuffer_free(call->received);
    reply_clear(&call->reply);
    free(call->line);
    free(call);
}

static void finish(struct call *call) {
    LIST_UNLINK(call->server->calls, call);
    send_queued(call->server);
    if (call->done)
        call->done(call->context, call->outcome, &call->reply);
    destroy(call);
}

static void set_failure(struct call *call, enum call_outcome outcome, char *owned_reason) {
    reply_clear(&call->reply);
    reply_fail(&call->reply, "%s", owned_reason);
    free(owned_reason);
    call->outcome = outcome;
}

static void fail_soon(struct call *call, enum call_outcome outcome, char *owned_reason) {
    set_failure(call, outcome, owned_reason);
    call->stage = FAILED;
    event_active(call->event, EV_TIMEOUT, 0);
}

static void parse_reply(struct call *call) {
    size_t size = evbuffer_get_length(call->received);
    FILE *in = size ? fmemopen(evbuffer_pullup(call->received, -1), size, "r") : NULL;
    if (in && reply_read(&call->reply, in))
        call->outcome = call->reply.failed ? CALL_REFUSED : CALL_DONE;
    else
        set_failure(call, CALL_UNANSWERED, xstrdup("the collector hung up without answering"));
    if (in)
        fclose(in);
}

static void on_event(int fd, short what, void *context) {
    struct call *call = context;
    if (what & EV_READ) {
        int size;
        while ((size = evbuffer_read(call->received, fd, -1)) > 0)
            continue;
        if (size < 0 && errno == EAGAIN)
            return;
        parse_reply(call);
    } else if (call->stage == SENT) {
        set_failure(call, CALL_UNANSWERED,
                    formatted("the collector did not answer within %d s; it may be stopped",
                              COLLECTOR_PATIENCE_S));
    }
    finish(call);
}

static void send_call(struct call *call) {
    call->fd = target_send_without_waiting(&call->server->target, call->line);
    if (call->fd < 0) {
        fail_soon(call, CALL_UNANSWERED,
                  errno == ECONNREFUSED
                      ? xstrdup("the program has ended")
                      : formatted("cannot reach the collector: %s", strerror(errno)));
        return;
    }
    call->stage = SENT;
    event_assign(call->event, call->server->base, call->fd, EV_READ | EV_PERSIST, on_event, call);
    event_add(call->event,
              &(struct timeval){call->duration_ns / SECOND_NS + COLLECTOR_PATIENCE_S, 0});
    if (call->ends_early)
        call_end_early(call);
}

static void send_queued(struct server *server) {
    size_t connections = 0, windows = 0;
    for (const struct call *call = server->calls; call; call = call->next) {
        connections += call->stage == SENT;
        windows += call->stage == SENT && call->duration_ns;
    }
    for (struct call *call = server->calls; call && connections < MOST_COLLECTOR_CONNECTIONS;
         call = call->next) {
        if (call->stage != QUEUED || (call->duration_ns && windows == MOST_RECORDINGS))
            continue;
        send_call(call);
        connections += call->stage == SENT;
        windows += call->stage == SENT && call->duration_ns;
    }
}

static struct call *begin(struct server *server, char *owned_line, int64_t duration_ns,
                          call_callback *done, void *context) {
    struct call *call = XNEW(struct call);
    *call = (struct call){.server = server,
                          .line = owned_line,
                          .duration_ns = duration_ns,
                          .done = done,
                          .context = context,
                          .ends_early = server->is_stopping,
                          .fd = -1,
                          .event = evtimer_new(server->base, on_event, call),
                          .received = evbuffer_new()};
    size_t recordings = 0;
    struct call **link = &server->calls;
    for (; *link; link = &(*link)->next)
        recordings += (*link)->duration_ns && (*link)->stage != FAILED && !(*link)->ends_early;
    *link = call;
    if (duration_ns > LONGEST_RECORDING_S * SECOND_NS)
        fail_soon(call, CALL_TOO_LONG,
                  formatted("a recording may last at most %d seconds", LONGEST_RECORDING_S));
    else if (duration_ns && recordings >= MOST_RECORDINGS)
        fail_soon(call, CALL_BUSY,
                  formatted("%d recordings are under way, which is the most there can be",
                            MOST_RECORDINGS));
    else
        send_queued(server);
    return call;
}

struct call *call_command(struct server *server, const char *line, call_callback *done,
                          void *context) {
    return begin(server, xstrdup(line), 0, done, context);
}

struct call *call_fetch(struct server *server, enum kind kind, int64_t duration_ns, pid_t pid,
                        call_callback *done, void *context) {
    return begin(server, fetch_line(kind, duration_ns, pid), duration_ns, done, context);
}

void call_end_early(struct call *call) {
    call->ends_early = true;
    if (call->stage == SENT && call->duration_ns)
        shutdown(call->fd, SHUT_WR);
}

void call_abandon(struct call *call) {
    call->done = NULL;
    call_end_early(call);
    if (call->stage != SENT) {
        LIST_UNLINK(call->server->calls, call);
        destroy(call);
    }
}

const char *call_failure(const struct reply *reply) {
    for (size_t i = reply->count; i--;)
        if (reply->entries[i].part == REPLY_SAY || !strcmp(reply->entries[i].key, "error"))
            return reply->entries[i].value;
    return "the collector gave no reason";
}

void calls_end_early(struct server *server) {
    for (struct call *call = server->calls; call; call = call->next)
        call_end_early(call);
}

void calls_free(struct server *server) {
    for (struct call *call; (call = server->calls); destroy(call))
        server->calls = call->next;
}
