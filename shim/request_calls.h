/* Tells the recorder what a call does to a connection, for the `requests` setting.
 * For hooks, in signal handlers too. */
#pragma once

#include "preload/recorder/host_code.h"
#include "shim/blocking_calls.h"

/* The first argument is the descriptor, unless it says otherwise. */
enum call_role {
    CALL_NONE,
    CALL_READ,
    CALL_READV,
    CALL_RECV,
    CALL_RECV_CHECKED, /* The buffer's size comes before the flags. */
    CALL_RECVMSG,
    CALL_RECVMMSG,
    CALL_WRITE,
    CALL_WRITEV,
    CALL_SENDMSG,
    CALL_SENDMMSG,
    CALL_SENDFILE,
    CALL_SPLICE,
    CALL_POLL,
    CALL_SELECT,
    CALL_EPOLL,
    CALL_ACCEPT,
    CALL_CONNECT,
    CALL_OPEN, /* The result is. */
    CALL_DUP,
    CALL_FCNTL,
    CALL_CLOSE,
    CALL_FCLOSE,
    CALL_CLOSEFROM,
    CALL_CLOSE_RANGE,
};

/* Each makes its call, and returns the result with errno as the call left it. */
#define DECLARE(name, role) INTERNAL blocking_function name##_watched;
BLOCKING_CALLS(DECLARE)
#undef DECLARE

/* For `syscall`, whose numbers that have no role are CALL_NONE. */
enum call_role request_call_role(long number);
long syscall_watched(long number, long a, long b, long c, long d, long e, long f);
