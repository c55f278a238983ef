/* Signal actions and masks. Only the sampling signal's are not passed straight on. */
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/stacks.h"
#include "shim/next.h"

HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    if (!sampling_signal_is_taken(number))
        return NEXT(sigaction)(number, action, previous);
    sampling_signal_set_action(number, action, previous);
    return 0;
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number,
                                sighandler_t handler, int flags) {
    if (handler == SIG_ERR || !sampling_signal_is_taken(number))
        return real(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, previous;
    if (!(flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    sampling_signal_set_action(number, &action, &previous);
    return previous.sa_handler;
}

HOOK sighandler_t signal(int number, sighandler_t handler) {
    return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

HOOK sighandler_t bsd_signal(int number, sighandler_t handler) {
    return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

HOOK sighandler_t sysv_signal(int number, sighandler_t handler) {
    return set_handler(NEXT(sysv_signal), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

/* What `signal` means in a program compiled for strict ISO C. */
HOOK sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(NEXT(sysv_signal), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

HOOK int sigprocmask(int how, const sigset_t *set, sigset_t *previous) {
    /* libunwind blocks signals around its locks. When libprof calls it, they are blocked already;
     * when the host does, a sample must not find it holding one. */
    if (stacks_is_libunwind_code(__builtin_return_address(0)))
        return this_thread.in_libunwind ? 0 : NEXT(sigprocmask)(how, set, previous);
    return sampling_signal_change_mask(NEXT(sigprocmask), how, set, previous);
}

HOOK int pthread_sigmask(int how, const sigset_t *set, sigset_t *previous) {
    return sampling_signal_change_mask(NEXT(pthread_sigmask), how, set, previous);
}

HOOK int signalfd(int fd, const sigset_t *awaited, int flags) {
    int result = NEXT(signalfd)(fd, awaited, flags);
    if (result >= 0)
        sampling_signal_make_way(awaited);
    return result;
}
