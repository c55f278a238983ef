/* Accepts connections on one of the collector's two sockets. */
#pragma once

#include <sys/socket.h>

struct listener {
    int fd;
    /* Takes over a non-blocking descriptor. */
    void (*accepted)(int connection, struct ucred peer);
};

void listener_watch(struct listener *listener);

/* Also the way to go on after descriptors had run out. */
void listener_accept_all(void *listener);
