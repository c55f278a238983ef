/* The gRPC side of `prof serve`: accepts connections, and turns their streams into calls. */
#pragma once

#include "cli/serve/server.h"

/* As cli/serve/server.c wants them. */
void *grpc_start(struct server *server, const struct endpoint *endpoint);
void grpc_stop(void *listener);
