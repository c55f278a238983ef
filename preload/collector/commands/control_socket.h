/* The socket on which prof gives commands: one command, and its reply, for each connection.
 * Only the collector's own user and root are served. A client that closes its sending side ends its
 * fetch early, and still gets the data. */
#pragma once

#include <stdbool.h>

void control_socket_start(void);
void control_socket_tend(void);

/* Whether a client is still being answered. */
bool control_socket_is_busy(void);
