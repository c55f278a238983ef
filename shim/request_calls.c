#include "shim/request_calls.h"

#include "preload/recorder/connections.h"
#include "preload/recorder/requests.h"
#include "shim/next.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* A call's pointers are followed only once the kernel has done so, but for that of fclose. */

/* Leaves each call only its own role's code: after a system call, branches are dear. */
#define BY_ROLE inline __attribute__((always_inline))

static const uint8_t roles[] = {
    [SYS_read] = CALL_READ,
    [SYS_readv] = CALL_READV,
    [SYS_preadv2] = CALL_READV,
    [SYS_recvfrom] = CALL_RECV,
    [SYS_recvmsg] = CALL_RECVMSG,
    [SYS_recvmmsg] = CALL_RECVMMSG,
    [SYS_write] = CALL_WRITE,
    [SYS_writev] = CALL_WRITEV,
    [SYS_pwritev2] = CALL_WRITEV,
    [SYS_sendto] = CALL_WRITE,
    [SYS_sendmsg] = CALL_SENDMSG,
    [SYS_sendmmsg] = CALL_SENDMMSG,
    [SYS_sendfile] = CALL_SENDFILE,
    [SYS_splice] = CALL_SPLICE,
    [SYS_poll] = CALL_POLL,
    [SYS_ppoll] = CALL_POLL,
    [SYS_select] = CALL_SELECT,
    [SYS_pselect6] = CALL_SELECT,
    [SYS_epoll_wait] = CALL_EPOLL,
    [SYS_epoll_pwait] = CALL_EPOLL,
    [SYS_epoll_pwait2] = CALL_EPOLL,
    [SYS_accept] = CALL_ACCEPT,
    [SYS_accept4] = CALL_ACCEPT,
    [SYS_connect] = CALL_CONNECT,
    [SYS_open] = CALL_OPEN,
    [SYS_openat] = CALL_OPEN,
    [SYS_dup] = CALL_DUP,
    [SYS_dup2] = CALL_DUP,
    [SYS_dup3] = CALL_DUP,
    [SYS_fcntl] = CALL_FCNTL,
    [SYS_close] = CALL_CLOSE,
    [SYS_close_range] = CALL_CLOSE_RANGE,
};

enum call_role request_call_role(long number) {
    return (unsigned long)number < COUNT_OF(roles) ? roles[number] : CALL_NONE;
}

/* Descriptors are forgotten before they are closed: after, their numbers may be another thread's.
 */
static BY_ROLE struct pending_write before(enum call_role role, const long arguments[6]) {
    int fd = (int)arguments[0];
    switch (role) {
    case CALL_READ ... CALL_RECVMMSG:
        requests_before_read(fd);
        break;
    case CALL_WRITE ... CALL_SENDFILE:
        return requests_before_write(fd);
    case CALL_SPLICE:
        requests_before_read(fd);
        return requests_before_write((int)arguments[2]);
    case CALL_POLL:
        requests_before_wait((nfds_t)arguments[1] > 1);
        break;
    case CALL_SELECT: /* With no descriptors it is a sleep. */
    case CALL_EPOLL:
        requests_before_wait(role == CALL_EPOLL || (int)arguments[0]);
        break;
    case CALL_ACCEPT:
        requests_leave();
        break;
    case CALL_FCLOSE:
        fd = arguments[0] ? ((const FILE *)arguments[0])->_fileno : -1;
        __attribute__((fallthrough));
    case CALL_CLOSE:
        connections_forget(fd, fd);
        break;
    case CALL_CLOSEFROM:
        connections_forget(fd < 0 ? 0 : fd, UINT_MAX);
        break;
    case CALL_CLOSE_RANGE:
        if (!(int)arguments[2])
            connections_forget(fd, (unsigned)arguments[1]);
        break;
    default:
        break;
    }
    return (struct pending_write){0};
}

/* With MSG_TRUNC, TCP throws the bytes away and leaves the buffer alone. */
static void after_receiving(int fd, struct transfer transfer, int flags) {
    if (flags & (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE))
        transfer.size = 0;
    if (flags & MSG_TRUNC)
        transfer.pieces = NULL;
    requests_after_read(fd, transfer);
}

static struct transfer transfer_of(const struct msghdr *message, ssize_t size) {
    return size > 0 ? (struct transfer){size, message->msg_iov, message->msg_iovlen}
                    : (struct transfer){.size = size};
}

/* Their numbers may last have been closed where no hook saw it, as closedir does. */
static void forget_received_descriptors(const struct msghdr *message) {
    const char *control = message->msg_control;
    struct cmsghdr part;
    for (size_t at = 0; control && at + sizeof part <= message->msg_controllen;
         at += CMSG_ALIGN(part.cmsg_len)) {
        memcpy(&part, control + at, sizeof part);
        if (part.cmsg_len < sizeof part || part.cmsg_len > message->msg_controllen - at)
            return;
        if (part.cmsg_level != SOL_SOCKET || part.cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t i = CMSG_LEN(0); i + sizeof(int) <= part.cmsg_len; i += sizeof(int)) {
            int fd;
            memcpy(&fd, control + at + i, sizeof fd);
            connections_forget(fd, fd);
        }
    }
}

static void after_message(int fd, const struct msghdr *message, ssize_t size, int flags) {
    if (size >= 0)
        forget_received_descriptors(message);
    after_receiving(fd, transfer_of(message, size), flags);
}

static BY_ROLE void after_transfer(enum call_role role, const long arguments[6], long result,
                                   struct pending_write write) {
    int fd = (int)arguments[0];
    void *data = (void *)arguments[1];
    struct transfer plain = {result, &(struct iovec){data, arguments[2]}, 1};
    struct transfer scattered = {result, data, (unsigned)arguments[2]}, unseen = {.size = result};
    const struct mmsghdr *messages = data;
    switch (role) {
    case CALL_READ:
    case CALL_READV:
        requests_after_read(fd, role == CALL_READ ? plain : scattered);
        break;
    case CALL_RECV:
    case CALL_RECV_CHECKED:
        after_receiving(fd, plain, (int)arguments[role == CALL_RECV ? 3 : 4]);
        break;
    case CALL_RECVMSG:
        after_message(fd, data, result, (int)arguments[2]);
        break;
    case CALL_RECVMMSG:
        if ((int)result <= 0)
            requests_after_read(fd, (struct transfer){0});
        for (int i = 0; i < (int)result; i++)
            after_message(fd, &messages[i].msg_hdr, messages[i].msg_len, (int)arguments[3]);
        break;
    case CALL_WRITE:
    case CALL_WRITEV:
        requests_after_write(write, role == CALL_WRITE ? plain : scattered);
        break;
    case CALL_SENDMSG:
        requests_after_write(write, transfer_of(data, result));
        break;
    case CALL_SENDMMSG:
        requests_after_write(write, (struct transfer){.size = (int)result});
        break;
    default:
        if (role == CALL_SPLICE)
            requests_after_read(fd, unseen);
        requests_after_write(write, unseen);
    }
}

static BY_ROLE void after_other(enum call_role role, const long arguments[6], int result) {
    int fd = (int)arguments[0], command = (int)arguments[1];
    bool duplicates = role == CALL_DUP ||
                      (role == CALL_FCNTL && (command == F_DUPFD || command == F_DUPFD_CLOEXEC));
    if (role >= CALL_POLL && role <= CALL_EPOLL)
        requests_after_wait();
    else if (role == CALL_CONNECT && !connection_find(fd))
        connections_note_other(fd);
    else if (role == CALL_ACCEPT && result >= 0)
        connections_note_accepted(result, fd);
    else if (role == CALL_OPEN && result >= 0)
        connections_note_other(result);
    else if (duplicates && result >= 0)
        connections_note_duplicate(result, fd);
}

static BY_ROLE long make(enum call_role role, blocking_function *function, long number,
                         const long *a) {
    bool is_watched = role != CALL_NONE && requests_are_on() && requests_may_watch();
    struct pending_write write = is_watched ? before(role, a) : (struct pending_write){0};
    long result = function ? function(a[0], a[1], a[2], a[3], a[4], a[5])
                           : NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (!is_watched || !requests_are_on())
        return result;
    if (role <= CALL_SPLICE)
        after_transfer(role, a, result, write);
    else
        after_other(role, a, (int)result);
    return result;
}

#define DEFINE_WATCHED(name, role)                                                 \
    long name##_watched(long a, long b, long c, long d, long e, long f) {          \
        return make(CALL_##role, NEXT(name), 0, (const long[]){a, b, c, d, e, f}); \
    }

BLOCKING_CALLS(DEFINE_WATCHED)

long syscall_watched(long number, long a, long b, long c, long d, long e, long f) {
    return make(request_call_role(number), NULL, number, (const long[]){a, b, c, d, e, f});
}
