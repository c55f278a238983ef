/* Slow work in a child process, so that the event loop goes on and the work's memory is returned.
 * A few jobs run at a time, and the others wait their turn. */
#pragma once

#include <event2/buffer.h>
#include <stdio.h>

#include "cli/serve/server.h"

/* Runs in the child, on a copy of the memory and with no descriptor of the server's. Complains and
 * returns false on failure. */
typedef bool job_work(void *context, FILE *out);

/* Called once, from the loop, never from within job_start; the job is gone by then.
 * `failure` is NULL, or the reason why `output` is of no use. */
typedef void job_callback(void *context, struct evbuffer *output, const char *failure);

struct job *job_start(struct server *server, job_work *work, job_callback *done, void *context);

/* The callback will not be called. */
void job_abandon(struct job *job);
