/* Connects to grpc://HOST:PORT or, with TLS, to grpcs://HOST:PORT. */
#pragma once

#include <event2/bufferevent.h>

/* The server's certificate must be for HOST, and vouched for by the PEM file `cacert` or, if that
 * is NULL, by the system's authorities. Complains and returns NULL on failure. */
struct bufferevent *dial(struct event_base *base, const char *url, const char *cacert);
