/* An HTTP/2 session on a socket: moves the bytes between nghttp2 and libevent, for either end. */
#pragma once

#include <event2/bufferevent.h>
#include <nghttp2/nghttp2.h>
#include <stdbool.h>

struct link {
    struct bufferevent *socket;
    nghttp2_session *session;
    /* The peer has left or broken the protocol, or both are done. Never called from inside nghttp2,
     * so it may call link_close. */
    void (*on_end)(struct link *link);
    struct event *flush;
};

/* The first three members must be set. The link takes over the socket and the session. */
void link_start(struct link *link);

/* Call this after submitting anything to the session. The sending is left to the event loop. */
void link_wake(struct link *link);

/* The session's callbacks are not called for the streams that are still open. */
void link_close(struct link *link);

nghttp2_nv link_header(const char *name, const char *value);
