/* libc's calls in which a thread can block for long with its caller's frame pointer still in the
 * register. Those that are built on others, as fgets is on read, have saved it on the stack by
 * then. With them, the calls that copy or close a descriptor. The second column is the role that
 * request_calls.h gives each. Names only: usable anywhere. */
#pragma once

// clang-format off
#define BLOCKING_CALLS(X)                                                                       \
    X(read, READ) X(__read_chk, READ) X(readv, READV) X(preadv2, READV) X(preadv64v2, READV)    \
    X(pread, NONE) X(pread64, NONE) X(preadv, NONE) X(preadv64, NONE)                           \
    X(__pread_chk, NONE) X(__pread64_chk, NONE) X(eventfd_read, NONE)                           \
    X(write, WRITE) X(writev, WRITEV) X(pwritev2, WRITEV) X(pwritev64v2, WRITEV)                \
    X(pwrite, NONE) X(pwrite64, NONE) X(pwritev, NONE) X(pwritev64, NONE)                       \
    X(sendfile, SENDFILE) X(sendfile64, SENDFILE) X(splice, SPLICE)                             \
    X(tee, NONE) X(copy_file_range, NONE)                                                       \
    X(open, OPEN) X(open64, OPEN) X(openat, OPEN) X(openat64, OPEN)                             \
    X(__open_2, OPEN) X(__open64_2, OPEN)                                                       \
    X(fsync, NONE) X(fdatasync, NONE) X(sync_file_range, NONE) X(msync, NONE)                   \
    X(sync, NONE) X(syncfs, NONE) X(flock, NONE) X(lockf, NONE) X(lockf64, NONE)                \
    X(fcntl, FCNTL) X(fcntl64, FCNTL) X(ioctl, NONE) X(tcdrain, NONE)                           \
    X(accept, ACCEPT) X(accept4, ACCEPT) X(connect, CONNECT)                                    \
    X(recv, RECV) X(recvfrom, RECV) X(recvmsg, RECVMSG) X(recvmmsg, RECVMMSG)                   \
    X(__recv_chk, RECV_CHECKED) X(__recvfrom_chk, RECV_CHECKED)                                 \
    X(send, WRITE) X(sendto, WRITE) X(sendmsg, SENDMSG) X(sendmmsg, SENDMMSG)                   \
    X(poll, POLL) X(ppoll, POLL) X(__poll_chk, POLL) X(__ppoll_chk, POLL)                       \
    X(select, SELECT) X(pselect, SELECT)                                                        \
    X(epoll_wait, EPOLL) X(epoll_pwait, EPOLL) X(epoll_pwait2, EPOLL)                           \
    X(sleep, NONE) X(usleep, NONE) X(nanosleep, NONE) X(clock_nanosleep, NONE)                  \
    X(thrd_sleep, NONE) X(pause, NONE) X(sigsuspend, NONE)                                      \
    X(wait, NONE) X(waitpid, NONE) X(waitid, NONE) X(wait3, NONE) X(wait4, NONE)                \
    X(msgrcv, NONE) X(msgsnd, NONE) X(semop, NONE) X(semtimedop, NONE)                          \
    X(mq_receive, NONE) X(mq_timedreceive, NONE) X(mq_send, NONE) X(mq_timedsend, NONE)         \
    X(dup, DUP) X(dup2, DUP) X(dup3, DUP)                                                       \
    X(close, CLOSE) X(fclose, FCLOSE) X(closefrom, CLOSEFROM) X(close_range, CLOSE_RANGE)
// clang-format on

/* Each is called as taking six words, which every supported ABI allows of one that takes fewer. */
typedef long blocking_function(long, long, long, long, long, long);
