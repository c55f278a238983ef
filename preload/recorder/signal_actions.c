#include "preload/recorder/signal_actions.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/seccomp_filters.h"
#include "preload/recorder/stacks.h"

#include <string.h>

/* libc's own name for sigaction, which the shim leaves alone. */
extern int __sigaction(int number, const struct sigaction *action, struct sigaction *previous);

enum { ACTION_COPIES = 4 };

static struct candidate {
    int number;
    atomic_bool is_taken;
    /* The host's action. A handler on another thread may be reading the one before it. */
    struct sigaction *_Atomic action;
    struct sigaction copies[ACTION_COPIES];
    _Atomic unsigned changes;
} candidates[] = {{.number = FIRST_SIGNAL}, {.number = SECOND_SIGNAL}};

static signal_handler *handler;
static atomic_bool avoids_alternate_stacks;
static _Atomic sighandler_t go_handler;

static struct candidate *candidate_for(int number) {
    return &candidates[number != FIRST_SIGNAL];
}

static enum host_handler classify(int number, const struct sigaction *action) {
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
        return HOST_HANDLER_NONE;
    return number == SIGURG && action->sa_handler == go_handler ? HOST_HANDLER_GO
                                                                : HOST_HANDLER_ORDINARY;
}

enum host_handler signal_action_host_handler(int number) {
    return classify(number, candidate_for(number)->action);
}

/* A C program may install its handler in the same way, but its compiler leaves unwind data. */
static void look_for_go(int number, const struct sigaction *action) {
    const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    if (number == SIGURG && classify(number, action) != HOST_HANDLER_NONE &&
        (action->sa_flags & flags) == flags && sigismember(&action->sa_mask, SIGSEGV) &&
        sigismember(&action->sa_mask, SIGRTMAX) && !stacks_has_unwind_data(action->sa_handler))
        go_handler = action->sa_handler;
}

static bool install_handler(struct candidate *candidate) {
    /* Samples never interrupt a system call, so the flags can be as the host's handler needs. */
    const struct sigaction *host = candidate->action;
    enum host_handler kind = classify(candidate->number, host);
    int flags = SA_RESTART | (avoids_alternate_stacks ? 0 : SA_ONSTACK);
    if (kind != HOST_HANDLER_NONE)
        flags = host->sa_flags & (kind == HOST_HANDLER_GO ? flags | SA_ONSTACK : flags);
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    /* Unlike sigfillset, this holds back cancellation too. */
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    return __sigaction(candidate->number, &action, NULL) == 0;
}

static bool may_change_action(int number) {
    return seccomp_filters_allow(SYS_rt_sigaction, (const long[6]){number});
}

bool signal_actions_start(signal_handler *own_handler) {
    handler = own_handler;
    return signal_action_take(FIRST_SIGNAL);
}

bool signal_action_take(int number) {
    struct candidate *candidate = candidate_for(number);
    if (candidate->is_taken)
        return true;
    struct sigaction *found = &candidate->copies[candidate->changes++ % ACTION_COPIES];
    if (!may_change_action(number) || __sigaction(number, NULL, found))
        return false;
    if (found->sa_sigaction != handler) /* Or another thread has just done this. */
        candidate->action = found;
    if (install_handler(candidate))
        candidate->is_taken = true;
    return candidate->is_taken;
}

bool signal_action_is_taken(int number) {
    return candidate_for(number)->is_taken;
}

uint64_t signal_actions_taken_bits(void) {
    uint64_t bits = 0;
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        bits |= candidates[i].is_taken ? signal_bit(candidates[i].number) : 0;
    return bits;
}

void signal_action_replace(int number, const struct sigaction *action, struct sigaction *previous) {
    struct candidate *candidate = candidate_for(number);
    struct sigaction *before = candidate->action;
    if (action) {
        struct sigaction *copy = &candidate->copies[candidate->changes++ % ACTION_COPIES];
        *copy = *action;
        look_for_go(number, copy);
        before = atomic_exchange(&candidate->action, copy);
        if (may_change_action(number))
            install_handler(candidate);
    }
    if (previous)
        *previous = *before;
}

void signal_action_run(int number, siginfo_t *info, ucontext_t *context) {
    struct sigaction action = *candidate_for(number)->action;
    if (classify(number, &action) == HOST_HANDLER_NONE)
        return;
    if (action.sa_flags & SA_RESETHAND)
        signal_action_replace(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    restore_signals(context->uc_sigmask.__val[0] | action.sa_mask.__val[0] |
                    (action.sa_flags & SA_NODEFER ? 0 : signal_bit(number)));
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

void signal_actions_avoid_alternate_stacks(void) {
    if (atomic_exchange(&avoids_alternate_stacks, true))
        return;
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i].is_taken && may_change_action(candidates[i].number))
            install_handler(&candidates[i]);
}

void signal_actions_give_up(void) {
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (atomic_exchange(&candidates[i].is_taken, false))
            __sigaction(candidates[i].number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}
