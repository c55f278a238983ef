/* An address to listen on: PORT, which is on loopback; HOST:PORT; [IPV6]:PORT; :PORT, which is on
 * every interface; or unix:PATH. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

enum reach {
    REACH_OWNER,   /* A Unix socket, with mode 0600. */
    REACH_MACHINE, /* Loopback. */
    REACH_NETWORK,
};

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_storage storage;
    };
    socklen_t length; /* 0 for no address. */
    enum reach reach;
};

/* Returns NULL, or for a bad text what is allowed. */
const char *address_parse(const char *text, struct address *address);

/* Returns a non-blocking socket that is closed on exec, and puts the port that it got in place of
 * port 0. Or complains, and returns -1. A client that is silent for `patience_s` is probed. */
int address_listen(struct address *address, int patience_s);

/* Removes a Unix socket's file. */
void address_release(const struct address *address);

/* From malloc, in a form that address_parse takes. */
char *address_format(const struct address *address);

/* Whether `authority`, which is HOST or HOST:PORT, is localhost or a loopback address in digits. */
bool authority_is_loopback(const char *authority);
