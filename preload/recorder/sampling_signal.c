#include "preload/recorder/sampling_signal.h"

#include "preload/recorder/cpu_sampler.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/seccomp_filters.h"

#include <errno.h>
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
} candidates[] = {{.number = SIGURG}, {.number = SIGWINCH}};

static THREAD_LOCAL struct {
    int number;
    bool host_blocks;
    /* The signals that were blocked along with it. sigreturn and siglongjmp restore a mask without
     * passing a hook; if one of these is no longer blocked, that has happened. */
    uint64_t witnesses;
} self;

static struct candidate *candidate_for(int number) {
    return &candidates[number != candidates[0].number];
}

static uint64_t *bits_of(sigset_t *set) {
    return (uint64_t *)set->__val;
}

static bool host_blocks_under(uint64_t real_mask) {
    return self.host_blocks && !(self.witnesses & ~real_mask);
}

static bool has_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Go preempts goroutines with SIGURG and hangs if one merges with a pending sample. Its handler,
 * known by how it is installed, does not mind extra calls. It also sets masks without libc. */
static bool is_go_handler(int number, const struct sigaction *action) {
    const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    return number == SIGURG && has_handler(action) && (action->sa_flags & flags) == flags &&
           sigismember(&action->sa_mask, SIGSEGV) && sigismember(&action->sa_mask, SIGRTMAX);
}

static void handle_signal(int number, siginfo_t *info, void *context);

static bool install_handler(struct candidate *candidate, struct sigaction *previous) {
    /* Samples never interrupt a system call, so SA_RESTART can be as the host's signals need it. */
    const struct sigaction *host = candidate->action;
    bool restarts = !host || !has_handler(host) || host->sa_flags & SA_RESTART;
    struct sigaction action = {.sa_sigaction = handle_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | (restarts ? SA_RESTART : 0)};
    /* Unlike sigfillset, this holds back cancellation too. */
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    return __sigaction(candidate->number, &action, previous) == 0;
}

static bool may_change_action(int number) {
    return seccomp_filters_allow(SYS_rt_sigaction, (const long[6]){number});
}

static bool take(struct candidate *candidate) {
    if (candidate->is_taken)
        return true;
    struct sigaction *found = &candidate->copies[candidate->changes++ % ACTION_COPIES];
    if (!may_change_action(candidate->number) || __sigaction(candidate->number, NULL, found))
        return false;
    if (found->sa_sigaction != handle_signal) /* Or another thread has just done this. */
        candidate->action = found;
    return candidate->is_taken = install_handler(candidate, NULL);
}

/* Takes the calling thread's samples to the other signal, and edits its real mask to suit. */
static void move_to_other_signal(uint64_t *real_mask) {
    int old = self.number;
    struct candidate *other = &candidates[old == candidates[0].number];
    uint64_t pending = 0;
    kernel_call(SYS_rt_sigpending, (long)&pending, sizeof pending);
    bool was_blocked = host_blocks_under(*real_mask);
    if (pending & signal_bit(other->number) || !take(other)) {
        self.host_blocks = false; /* The real mask says so now; samples wait until it changes. */
    } else {
        self.number = other->number;
        self.host_blocks = *real_mask & signal_bit(other->number);
        self.witnesses = 0;
        *real_mask &= ~signal_bit(other->number);
        cpu_sampler_follow_signal();
    }
    if (was_blocked)
        *real_mask |= signal_bit(old);
}

/* The kernel lets only a process's main thread keep the sender's details. */
static SLOW_PATH void make_pending_again(int number, siginfo_t *info, ucontext_t *context) {
    move_to_other_signal(bits_of(&context->uc_sigmask));
    long pid = kernel_call(SYS_getpid, 0);
    if (info->si_code == SI_TKILL)
        kernel_call(SYS_rt_tgsigqueueinfo, pid, kernel_call(SYS_gettid, 0), number, (long)info);
    else if (kernel_call(SYS_rt_sigqueueinfo, pid, number, (long)info) < 0)
        kernel_call(SYS_kill, pid, number);
}

static SLOW_PATH void call_host_handler(int number, siginfo_t *info, ucontext_t *context) {
    struct sigaction action = *candidate_for(number)->action;
    if (!has_handler(&action))
        return;
    if (action.sa_flags & SA_RESETHAND)
        sampling_signal_set_action(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    uint64_t mask = *bits_of(&context->uc_sigmask) | *bits_of(&action.sa_mask) |
                    (action.sa_flags & SA_NODEFER ? 0 : signal_bit(number));
    change_signal_mask(SIG_SETMASK, &mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void handle_signal(int number, siginfo_t *info, void *context_pointer) {
    ucontext_t *context = context_pointer;
    int saved_errno = errno;
    bool is_sample = cpu_sampler_take_signal(info, context);
    bool is_for_go = is_go_handler(number, candidate_for(number)->action);
    bool must_wait = !is_sample && !is_for_go && number == self.number &&
                     host_blocks_under(*bits_of(&context->uc_sigmask));
    if (must_wait)
        make_pending_again(number, info, context);
    errno = saved_errno;
    if (is_for_go || (!is_sample && !must_wait))
        call_host_handler(number, info, context);
}

bool sampling_signal_start(void) {
    return take(&candidates[0]);
}

int sampling_signal_number(void) {
    return self.number;
}

struct signal_inheritance sampling_signal_inheritance(void) {
    uint64_t mask = 0;
    if (self.host_blocks)
        change_signal_mask(SIG_BLOCK, NULL, &mask);
    return (struct signal_inheritance){self.number ? self.number : candidates[0].number,
                                       host_blocks_under(mask)};
}

void sampling_signal_begin_thread(struct signal_inheritance inheritance) {
    if (!candidate_for(inheritance.number)->is_taken)
        return;
    uint64_t bit = signal_bit(inheritance.number), mask = 0;
    change_signal_mask(SIG_BLOCK, NULL, &mask);
    self.number = inheritance.number;
    self.host_blocks = inheritance.host_blocks || mask & bit;
    self.witnesses = mask & ~bit;
    if (mask & bit)
        change_signal_mask(SIG_UNBLOCK, &bit, NULL);
}

bool sampling_signal_is_taken(int number) {
    /* The child of a vfork shares this memory, but has handlers of its own. */
    struct candidate *candidate = candidate_for(number);
    return candidate->number == number && candidate->is_taken && !membership_is_borrowed();
}

void sampling_signal_set_action(int number, const struct sigaction *action,
                                struct sigaction *previous) {
    struct candidate *candidate = candidate_for(number);
    struct sigaction *before = candidate->action;
    if (action) {
        struct sigaction *copy = &candidate->copies[candidate->changes++ % ACTION_COPIES];
        *copy = *action;
        before = atomic_exchange(&candidate->action, copy);
        if (may_change_action(number))
            install_handler(candidate, NULL);
    }
    if (previous)
        *previous = *before;
}

int sampling_signal_change_mask(int (*change_mask)(int, const sigset_t *, sigset_t *), int how,
                                const sigset_t *set, sigset_t *previous) {
    if (!self.number || !candidate_for(self.number)->is_taken)
        return change_mask(how, set, previous);
    const uint64_t bit = signal_bit(self.number);
    const uint64_t never_blocked = signal_bit(SIGKILL) | signal_bit(SIGSTOP) |
                                   signal_bit(__SIGRTMIN) | signal_bit(__SIGRTMIN + 1);
    sigset_t passed = {0}, before;
    uint64_t named = set ? set->__val[0] & ~never_blocked : 0;
    *bits_of(&passed) = how == SIG_UNBLOCK ? named : named & ~bit;
    int result = change_mask(how, set ? &passed : NULL, &before);
    if (result)
        return result;

    bool was_blocked = host_blocks_under(*bits_of(&before));
    if (set && (how == SIG_SETMASK || named & bit)) {
        self.host_blocks = how != SIG_UNBLOCK && named & bit;
        self.witnesses = named & ~bit;
    } else {
        self.host_blocks = was_blocked;
        self.witnesses &= how == SIG_UNBLOCK ? ~named : ~UINT64_C(0);
    }
    if (previous)
        *bits_of(previous) = *bits_of(&before) | (was_blocked ? bit : 0);
    return 0;
}

void sampling_signal_make_way(const sigset_t *awaited) {
    bool wants_first = sigismember(awaited, candidates[0].number) == 1;
    bool wants_second = sigismember(awaited, candidates[1].number) == 1;
    /* Who asks for every signal rarely gets either; the handler deals with it if one comes. */
    if (wants_first == wants_second || self.number != candidates[wants_second].number)
        return;
    uint64_t every_signal = ~UINT64_C(0), mask;
    if (!change_signal_mask(SIG_SETMASK, &every_signal, &mask))
        return;
    move_to_other_signal(&mask);
    change_signal_mask(SIG_SETMASK, &mask, NULL);
}

void sampling_signal_give_up(void) {
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (atomic_exchange(&candidates[i].is_taken, false))
            __sigaction(candidates[i].number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}
