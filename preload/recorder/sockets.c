#include "preload/recorder/sockets.h"

#include "preload/recorder/kernel.h"

#include <endian.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { UNIX_PATH_OFFSET = offsetof(struct sockaddr_un, sun_path) };

union address {
    sa_family_t family;
    struct sockaddr_in internet; /* IPv6 has its port in the same place. */
    struct sockaddr_un local;
};

static bool get_option(int fd, int level, int option, void *value, socklen_t size) {
    socklen_t filled = size;
    return !kernel_call(SYS_getsockopt, fd, level, option, (long)value, (long)&filled) &&
           filled == size;
}

/* Returns its size; 0 on failure. */
static size_t get_address(long call, int fd, union address *address) {
    socklen_t size = sizeof *address;
    *address = (union address){.local = {0}};
    if (kernel_call(call, fd, (long)address, (long)&size))
        return 0;
    return size < sizeof address->local ? size : sizeof address->local;
}

/* Only the side that connected counts its SYN among the bytes that were acknowledged. */
static enum socket_origin tcp_origin(int fd) {
    struct tcp_info info = {0};
    if (!get_option(fd, IPPROTO_TCP, TCP_INFO, &info, offsetof(struct tcp_info, tcpi_dsack_dups)))
        return SOCKET_NOT_ACCEPTED;
    uint64_t sent = info.tcpi_bytes_sent - info.tcpi_bytes_retrans;
    uint64_t acknowledged = info.tcpi_bytes_acked;
    if (info.tcpi_unacked && acknowledged && acknowledged <= sent)
        return SOCKET_ASK_LATER;
    return !acknowledged || acknowledged == sent ? SOCKET_ACCEPTED : SOCKET_NOT_ACCEPTED;
}

enum socket_origin socket_origin(int fd) {
    int type = 0;
    union address address;
    if (!get_option(fd, SOL_SOCKET, SO_TYPE, &type, sizeof type) ||
        (type != SOCK_STREAM && type != SOCK_SEQPACKET))
        return SOCKET_NOT_ACCEPTED;
    size_t size = get_address(SYS_getsockname, fd, &address);
    if (address.family != AF_UNIX)
        return tcp_origin(fd);
    /* It has its listener's name, and a client has none. */
    return size > UNIX_PATH_OFFSET && get_address(SYS_getpeername, fd, &address) == UNIX_PATH_OFFSET
               ? SOCKET_ACCEPTED
               : SOCKET_NOT_ACCEPTED;
}

static void append_number(char *end, unsigned number) {
    for (unsigned rest = number; rest >= 10; rest /= 10)
        end++;
    do
        *end-- = (char)('0' + number % 10);
    while (number /= 10);
}

struct socket_label socket_label(int fd) {
    struct socket_label label = {""};
    union address address;
    size_t size = get_address(SYS_getsockname, fd, &address);
    if (address.family == AF_INET || address.family == AF_INET6) {
        append_number(stpcpy(label.text, "port "), be16toh(address.internet.sin_port));
    } else if (address.family == AF_UNIX && size > UNIX_PATH_OFFSET) {
        char *path = address.local.sun_path, *end = stpcpy(label.text, "unix ");
        if (!*path)
            *path = '@';
        size_t length = strnlen(path, size - UNIX_PATH_OFFSET);
        size_t room = label.text + sizeof label.text - 1 - end;
        size_t kept = length < room ? length : room;
        memcpy(end, path + length - kept, kept); /* A path says most at its end. */
    } else {
        stpcpy(label.text, "socket");
    }
    return label;
}

bool sockets_are_same(int fd, int other_fd) {
    uint64_t cookie = 0, other_cookie = 0;
    return get_option(fd, SOL_SOCKET, SO_COOKIE, &cookie, sizeof cookie) &&
           get_option(other_fd, SOL_SOCKET, SO_COOKIE, &other_cookie, sizeof other_cookie) &&
           cookie == other_cookie;
}
