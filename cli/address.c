#include "cli/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/complain.h"
#include "proto/format.h"

#define UNIX_PREFIX "unix:"

static bool is_port(const char *text) {
    return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* Returns the host, from malloc and without brackets. `*port` is "" if there is none. */
static char *split_authority(const char *text, const char **port) {
    const char *colon = strrchr(text, ':');
    if (colon && strchr(colon, ']'))
        colon = NULL;
    size_t length = colon ? (size_t)(colon - text) : strlen(text);
    *port = colon ? colon + 1 : "";
    bool has_brackets = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    return has_brackets ? xstrndup(text + 1, length - 2) : xstrndup(text, length);
}

static bool resolve(const char *host, const char *port, int flags, struct address *address) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags}, *found;
    if (getaddrinfo(host, port, &hints, &found))
        return false;
    memcpy(&address->storage, found->ai_addr, found->ai_addrlen);
    address->length = found->ai_addrlen;
    freeaddrinfo(found);
    const struct sockaddr_in *version4 = (void *)&address->storage;
    const struct sockaddr_in6 *version6 = (void *)&address->storage;
    bool is_loopback = address->storage.ss_family == AF_INET
                           ? ntohl(version4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                           : IN6_IS_ADDR_LOOPBACK(&version6->sin6_addr);
    address->reach = is_loopback ? REACH_MACHINE : REACH_NETWORK;
    return true;
}

static const char *parse_path(const char *path, struct address *address) {
    if (!*path || strlen(path) >= sizeof address->local.sun_path)
        return UNIX_PREFIX "PATH with a path of 1 to 107 bytes";
    *address = (struct address){
        .local.sun_family = AF_UNIX, .length = sizeof address->local, .reach = REACH_OWNER};
    memcpy(address->local.sun_path, path, strlen(path) + 1);
    return NULL;
}

const char *address_parse(const char *text, struct address *address) {
    if (!strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)))
        return parse_path(text + strlen(UNIX_PREFIX), address);
    const char *port = text, *allowed = NULL;
    char *host = is_port(text) ? xstrdup("127.0.0.1") : split_authority(text, &port);
    if (!is_port(port))
        allowed = "PORT, HOST:PORT or " UNIX_PREFIX "PATH";
    else if (!resolve(*host ? host : "0.0.0.0", port, AI_NUMERICSERV, address))
        allowed = "the name or address of one of this machine's interfaces";
    free(host);
    return allowed;
}

/* A server that is killed leaves its file. Anything else at that path is not ours to remove. */
static void remove_dead_socket(const struct address *address) {
    struct stat file;
    if (lstat(address->local.sun_path, &file) || !S_ISSOCK(file.st_mode))
        return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connect(probe, &address->any, address->length) && errno == ECONNREFUSED)
        address_release(address);
    close(probe);
}

/* Connections inherit these. A client whose machine is gone sends nothing to say so. */
static void set_tcp_options(int fd, int patience_s) {
    const struct {
        int level, name, value;
    } options[] = {
        {SOL_SOCKET, SO_REUSEADDR, 1},           {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, patience_s}, {IPPROTO_TCP, TCP_KEEPINTVL, patience_s},
        {IPPROTO_TCP, TCP_KEEPCNT, 2},           {IPPROTO_TCP, TCP_NODELAY, 1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

int address_listen(struct address *address, int patience_s) {
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (address->reach == REACH_OWNER)
        remove_dead_socket(address);
    else if (fd >= 0)
        set_tcp_options(fd, patience_s);
    mode_t mask = umask(0177);
    bool is_listening = fd >= 0 && !bind(fd, &address->any, address->length) &&
                        !listen(fd, SOMAXCONN) &&
                        !getsockname(fd, &address->any, &(socklen_t){address->length});
    umask(mask);
    if (is_listening)
        return fd;
    const char *cause = strerror(errno);
    char *text = address_format(address);
    complain("cannot listen on %s: %s", text, cause);
    free(text);
    if (fd >= 0)
        close(fd);
    return -1;
}

void address_release(const struct address *address) {
    if (address->any.sa_family == AF_UNIX)
        unlink(address->local.sun_path);
}

char *address_format(const struct address *address) {
    if (address->any.sa_family == AF_UNIX)
        return concat(UNIX_PREFIX, address->local.sun_path, NULL);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(&address->any, address->length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return formatted(address->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

bool authority_is_loopback(const char *authority) {
    const char *port;
    char *host = split_authority(authority, &port);
    struct address address = {0};
    bool is_loopback =
        !strcasecmp(host, "localhost") ||
        (resolve(host, NULL, AI_NUMERICHOST, &address) && address.reach == REACH_MACHINE);
    free(host);
    return is_loopback && (!*port || is_port(port));
}
