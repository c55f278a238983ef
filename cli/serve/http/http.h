/* The HTTP side of `prof serve`: /debug/pprof/, as Go's net/http/pprof serves it. */
#pragma once

#include "cli/serve/server.h"

void *http_start(struct server *server, const struct endpoint *endpoint);
void http_stop(void *service);
