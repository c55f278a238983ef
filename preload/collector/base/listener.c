#include "preload/collector/base/listener.h"

#include "preload/collector/base/loop.h"

#include <unistd.h>

void listener_accept_all(void *context) {
    const struct listener *listener = context;
    /* Bounded, because anyone can connect. What is left waits for the next tick. */
    for (int i = 0; i < SOMAXCONN; i++) {
        int connection = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (connection < 0)
            return;
        struct ucred peer;
        if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}))
            close(connection);
        else
            listener->accepted(connection, peer);
    }
}

void listener_watch(struct listener *listener) {
    /* Edge-triggered, or a connection that cannot be accepted would make the loop spin. */
    loop_watch(listener->fd, EPOLLIN | EPOLLET, listener_accept_all, listener);
}
