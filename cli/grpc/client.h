/* prof's commands, carried out by a ProfileService: `prof serve --grpc`, or grpc-profile's agent in
 * a Go program. These complain and return false if they get no answer to put in the reply. */
#pragma once

#include "cli/remote.h"
#include "preload/control/kinds.h"
#include "preload/control/reply.h"

/* Prints what `prof ctl` can ask of the service. */
void grpc_ctl_print_commands(FILE *out);

/* Returns the exit status; for EXIT_SUCCESS there is a reply. `line` is as for a FIFO. */
int grpc_ctl(const char *url, const struct remote_options *options, const char *line,
             struct reply *reply);

/* The file becomes the reply's data. A recording is announced, and Ctrl-C ends it early. */
bool grpc_fetch(const char *url, const struct remote_options *options, enum kind kind,
                struct reply *reply);
bool grpc_fetch_binary(const char *url, const struct remote_options *options, struct reply *reply);
