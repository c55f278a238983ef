/* One command to the target's collector, without blocking the event loop.
 *
 * Calls keep within the server's share of the collector's connections and windows: one that finds
 * no room waits its turn, except that a recording beyond MOST_RECORDINGS is refused. */
#pragma once

#include "cli/serve/server.h"

enum call_outcome {
    CALL_DONE,
    CALL_REFUSED,    /* By the collector. */
    CALL_TOO_LONG,   /* Over LONGEST_RECORDING_S. */
    CALL_BUSY,       /* Over MOST_RECORDINGS. */
    CALL_UNANSWERED, /* The target has ended, or its collector is stalled. */
};

/* Called once, from the loop, never from within the functions below; the call is gone by then.
 * Unless the outcome is CALL_DONE, call_failure gives the reason. The reply is cleared afterwards:
 * to keep its data, take the pointer and leave NULL. */
typedef void call_callback(void *context, enum call_outcome outcome, struct reply *reply);

/* `line` is a command such as "gc pid=0", without a newline. No client's text belongs in it. */
struct call *call_command(struct server *server, const char *line, call_callback *done,
                          void *context);

/* One profile, in the reply's data: a recording, or with no duration the totals or the state now.
 * `pid` is 0 for the whole tree, merged. */
struct call *call_fetch(struct server *server, enum kind kind, int64_t duration_ns, pid_t pid,
                        call_callback *done, void *context);

/* The callback then gets what has been recorded so far. */
void call_end_early(struct call *call);

/* Frees the call's window. The callback will not be called. */
void call_abandon(struct call *call);

/* One line, owned by the reply. */
const char *call_failure(const struct reply *reply);

/* For server.c. */
void calls_end_early(struct server *server);
void calls_free(struct server *server);
