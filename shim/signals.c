/* Signal actions and masks. Only the sampling signal's are not passed straight on. */
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/stacks.h"
#include "shim/alternate_stack.h"
#include "shim/next.h"

HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    if (!sampling_signal_is_taken(number))
        return alternate_stack_set_action(number, action, previous);
    sampling_signal_set_action(number, action, previous);
    return 0;
}

HOOK int sigprocmask(int how, const sigset_t *set, sigset_t *previous) {
    /* libunwind blocks signals around its locks. When libprof calls it, they are blocked already;
     * when the host does, a sample must not find it holding one. */
    if (stacks_is_in_libunwind(__builtin_return_address(0)))
        return this_thread.in_libunwind ? 0 : NEXT(sigprocmask)(how, set, previous);
    return sampling_signal_change_mask(NEXT(sigprocmask), how, set, previous);
}

HOOK int pthread_sigmask(int how, const sigset_t *set, sigset_t *previous) {
    return sampling_signal_change_mask(NEXT(pthread_sigmask), how, set, previous);
}
