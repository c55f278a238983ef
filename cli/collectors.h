/* Finds the collectors on this machine, and talks to them. */
#pragma once

#include "preload/control/kinds.h"
#include "preload/control/reply.h"

#include <sys/types.h>

struct collector {
    uint64_t run_id;
    uid_t uid;
    struct reply status;
};

/* Those that answer this user, each with its reply to `status`. */
struct collector *collectors_find(size_t *count);
void collectors_free(struct collector *collectors, size_t count);

/* The position in `status` of the facts of the next host after `position`; 0 if there is none. */
size_t collector_next_host(const struct collector *collector, size_t position);

struct target {
    uint64_t run_id;
    pid_t pid; /* 0 if the user named a whole tree, by its FIFO. */
    pid_t first_host;
    kind_set recording; /* In the unnamed window. */
};

/* `text` is a pid or a FIFO's path. Complains and returns false if it is no host's. */
bool target_find(const char *text, struct target *target);

/* The command that fetches a profile, from malloc. 0 is no duration, and no pid. */
char *fetch_line(enum kind kind, int64_t duration_ns, pid_t pid);

/* Returns a connection on which `line` has been sent; or complains, and returns -1. */
int target_send(const struct target *target, const char *line);

/* The same for an event loop: the connection does not block, and a failure only sets errno. */
int target_send_without_waiting(const struct target *target, const char *line);

/* Whether its collector is gone. Does not block. */
bool target_has_ended(const struct target *target);

/* Closes the connection. Complains and returns false if no whole reply comes. */
bool target_receive(int connection, struct reply *reply);

/* A failure's lines go to stderr, the others to `out`. */
void reply_show(const struct reply *reply, FILE *out);
