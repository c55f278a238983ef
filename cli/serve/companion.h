/* The server of `prof run`: a second process, which serves the command's tree while it runs. */
#pragma once

#include "cli/serve/server.h"

/* Call with SIGTERM blocked. Takes over the open server, and returns the process or, having
 * complained, -1. */
pid_t companion_start(struct server *server, pid_t first_host);

/* Returns once the requests under way have their replies. */
void companion_stop(pid_t companion);
