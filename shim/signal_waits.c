/* The calls that take a pending signal without a handler, and so could take a sample. */
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/thread_cell.h"
#include "shim/next.h"

#include <errno.h>

/* Only a running thread gets samples, so one is found at once or not at all, and starting again
 * does not stretch the timeout. */
static int wait_for_signal(const sigset_t *awaited, siginfo_t *info,
                           const struct timespec *timeout) {
    siginfo_t own_info;
    info = info ? info : &own_info;
    int number;
    thread_cell_note_call();
    do
        number = NEXT(sigtimedwait)(awaited, info, timeout);
    while (number > 0 && sampling_signal_absorb(info));
    return number;
}

HOOK int sigtimedwait(const sigset_t *awaited, siginfo_t *info, const struct timespec *timeout) {
    return wait_for_signal(awaited, info, timeout);
}

HOOK int sigwaitinfo(const sigset_t *awaited, siginfo_t *info) {
    return wait_for_signal(awaited, info, NULL);
}

HOOK int sigwait(const sigset_t *awaited, int *taken) {
    int number;
    do
        number = wait_for_signal(awaited, NULL, NULL);
    while (number < 0 && errno == EINTR);
    if (number < 0)
        return errno;
    *taken = number;
    return 0;
}

HOOK int signalfd(int fd, const sigset_t *awaited, int flags) {
    int result = NEXT(signalfd)(fd, awaited, flags);
    if (result >= 0)
        sampling_signal_make_way(awaited);
    return result;
}
