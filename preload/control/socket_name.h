/* The names of a collector's two sockets. They are abstract, so nothing is left behind after a
 * kill and no folder has to be writable. Anyone can connect to such a socket: both ends check who
 * the other is. Allocates nothing; may be called anywhere but in a signal handler. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SOCKET_NAME_PREFIX "libprof."
#define HOSTS_SOCKET "hosts"     /* Executed images hand in their channels here. */
#define CONTROL_SOCKET "control" /* prof sends commands here. */

/* Returns the address's length. */
socklen_t socket_name(struct sockaddr_un *address, uint64_t run_id, const char *which);
