/* libc's calls in which a thread can block for long with its caller's frame pointer still in the
 * register. Those that are built on others, as fgets is on read, have saved it on the stack by
 * then. Names only: usable anywhere. */
#pragma once

// clang-format off
#define BLOCKING_CALLS(X)                                                                       \
    X(read) X(readv) X(pread) X(pread64) X(preadv) X(preadv64) X(preadv2) X(preadv64v2)         \
    X(__read_chk) X(__pread_chk) X(__pread64_chk) X(eventfd_read)                               \
    X(write) X(writev) X(pwrite) X(pwrite64) X(pwritev) X(pwritev64) X(pwritev2) X(pwritev64v2) \
    X(sendfile) X(sendfile64) X(splice) X(tee) X(copy_file_range)                               \
    X(open) X(open64) X(openat) X(openat64) X(__open_2) X(__open64_2)                           \
    X(fsync) X(fdatasync) X(sync_file_range) X(msync) X(sync) X(syncfs)                         \
    X(flock) X(lockf) X(lockf64) X(fcntl) X(fcntl64) X(ioctl) X(tcdrain)                        \
    X(accept) X(accept4) X(connect)                                                             \
    X(recv) X(recvfrom) X(recvmsg) X(recvmmsg) X(__recv_chk) X(__recvfrom_chk)                  \
    X(send) X(sendto) X(sendmsg) X(sendmmsg)                                                    \
    X(poll) X(ppoll) X(__poll_chk) X(__ppoll_chk) X(select) X(pselect)                          \
    X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)                                                \
    X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep) X(pause) X(sigsuspend)     \
    X(wait) X(waitpid) X(waitid) X(wait3) X(wait4)                                              \
    X(msgrcv) X(msgsnd) X(semop) X(semtimedop)                                                  \
    X(mq_receive) X(mq_timedreceive) X(mq_send) X(mq_timedsend)
// clang-format on

/* Each is called as taking six words, which every supported ABI allows of one that takes fewer. */
typedef long blocking_function(long, long, long, long, long, long);
