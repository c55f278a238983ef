/* Once any thread has a stack without room for a sample on top of a handler, the handlers that run
 * on such stacks hold samples back. If it has no room for a sample at all, samples stay off them.
 */
#include "shim/alternate_stack.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/sampling_signal.h"
#include "preload/recorder/seccomp_filters.h"
#include "preload/recorder/signal_actions.h"
#include "shim/next.h"

enum { HANDLER_BYTES = 2048 }; /* Beyond the kernel's frame. */

static atomic_bool guards_handlers;
static _Atomic uint64_t added_to_mask[NSIG];

int alternate_stack_set_action(int number, const struct sigaction *action,
                               struct sigaction *previous) {
    if (LIKELY(!guards_handlers) || number < 1 || number >= NSIG)
        return NEXT(sigaction)(number, action, previous);
    uint64_t added_before = added_to_mask[number];
    struct sigaction guarded;
    if (action && action->sa_flags & SA_ONSTACK) {
        guarded = *action;
        added_to_mask[number] = signal_actions_taken_bits() & ~guarded.sa_mask.__val[0];
        guarded.sa_mask.__val[0] |= added_to_mask[number];
        action = &guarded;
    }
    int result = NEXT(sigaction)(number, action, previous);
    if (!result && previous && previous->sa_flags & SA_ONSTACK)
        previous->sa_mask.__val[0] &= ~added_before;
    return result;
}

static void guard_handlers(void) {
    if (atomic_exchange(&guards_handlers, true))
        return;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        bool is_libcs = number >= __SIGRTMIN && number < SIGRTMIN;
        if (!is_libcs && !sampling_signal_is_taken(number) &&
            seccomp_filters_allow(SYS_rt_sigaction, (const long[6]){number}) &&
            !alternate_stack_set_action(number, NULL, &action) && action.sa_flags & SA_ONSTACK)
            alternate_stack_set_action(number, &action, NULL);
    }
}

HOOK int sigaltstack(const stack_t *stack, stack_t *previous) {
    if (stack && !(stack->ss_flags & SS_DISABLE) && signal_actions_taken_bits()) {
        size_t frame_bytes = sysconf(_SC_MINSIGSTKSZ);
        if (stack->ss_size < frame_bytes + HANDLER_BYTES)
            signal_actions_avoid_alternate_stacks();
        if (stack->ss_size < 2 * frame_bytes + HANDLER_BYTES)
            guard_handlers();
    }
    return NEXT(sigaltstack)(stack, previous);
}
