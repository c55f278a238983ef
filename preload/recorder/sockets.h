/* What the kernel knows of a descriptor. Each of these makes system calls, through kernel.h.
 * May be called anywhere, signal handlers included. */
#pragma once

#include <stdbool.h>

enum socket_origin { SOCKET_NOT_ACCEPTED, SOCKET_ACCEPTED, SOCKET_ASK_LATER };

/* Whichever process accepted it. Any descriptor may be asked about. */
enum socket_origin socket_origin(int fd);

/* "port 80", "unix /run/app.sock", or failing those "socket". */
struct socket_label {
    char text[64];
};

struct socket_label socket_label(int fd);

bool sockets_are_same(int fd, int other_fd);
