#include "preload/recorder/sampling_signal.h"

#include "preload/recorder/cpu_sampler.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/signal_actions.h"
#include "preload/recorder/stacks.h"
#include "preload/recorder/watched_functions.h"

#include <errno.h>

static THREAD_LOCAL struct {
    int number;
    /* The host believes that `number` is blocked whenever the spare signal really is. That stays
     * true when sigreturn or siglongjmp restores a mask, which passes no hook. */
    bool follows_spare;
    bool has_just_moved; /* A perf event may still be sending the spare signal. */
} self;

/* The one that the calling thread's samples do not use. */
static int spare(void) {
    return self.number == FIRST_SIGNAL ? SECOND_SIGNAL : FIRST_SIGNAL;
}

static uint64_t *bits_of(sigset_t *set) {
    return (uint64_t *)set->__val;
}

static bool blocks_spare(uint64_t mask) {
    return mask & signal_bit(spare());
}

static bool hides_block(uint64_t real_mask) {
    return self.follows_spare && blocks_spare(real_mask);
}

static uint64_t as_host_sees(uint64_t real_mask) {
    return real_mask | (hides_block(real_mask) ? signal_bit(self.number) : 0);
}

static bool is_pending(int number) {
    uint64_t pending = 0;
    kernel_call(SYS_rt_sigpending, (long)&pending, sizeof pending);
    return pending & signal_bit(number);
}

/* The kernel lets only a process's main thread keep the sender's details. */
static void make_pending_again(int number, siginfo_t *info) {
    long pid = kernel_call(SYS_getpid, 0);
    if (info->si_code == SI_TKILL)
        kernel_call(SYS_rt_tgsigqueueinfo, pid, kernel_call(SYS_gettid, 0), number, (long)info);
    else if (kernel_call(SYS_rt_sigqueueinfo, pid, number, (long)info) < 0 && pid > 0)
        kernel_call(SYS_kill, pid, number);
}

/* With signals blocked. A perf sample is left uncounted: its event may be on the wrong signal. */
static bool absorb_sample(const siginfo_t *info) {
    return info->si_code == POLL_IN || cpu_sampler_take_signal(info, NULL);
}

/* With signals blocked. Drops pending samples until it comes to one of the host's own signals. */
static SLOW_PATH bool take_hosts_pending(int number, siginfo_t *info) {
    uint64_t bit = signal_bit(number);
    while (kernel_call(SYS_rt_sigtimedwait, (long)&bit, (long)info, (long)&(struct timespec){0},
                       sizeof bit) == number)
        if (!absorb_sample(info))
            return true;
    return false;
}

/* With signals blocked. */
static SLOW_PATH void clear_samples_from_spare(void) {
    siginfo_t info;
    if (take_hosts_pending(spare(), &info))
        make_pending_again(spare(), &info);
}

/* With signals blocked. Takes the calling thread's samples to the spare signal, and returns the
 * real mask that goes with the host's. Where that cannot be done, samples wait while it blocks. */
static SLOW_PATH uint64_t move_to_spare(uint64_t host_mask) {
    int number = spare();
    bool blocks_only_spare = blocks_spare(host_mask) && !(host_mask & signal_bit(self.number));
    if (blocks_only_spare || is_pending(number) || !signal_action_take(number))
        return host_mask;
    self.follows_spare = blocks_spare(host_mask);
    self.number = number;
    self.has_just_moved = true;
    cpu_sampler_follow_signal();
    watched_functions_follow_signal();
    if (is_pending(spare()))
        clear_samples_from_spare();
    return host_mask & ~signal_bit(number);
}

static void move_outside_handler(void) {
    uint64_t mask;
    if (!block_all_signals(&mask))
        return;
    mask = move_to_spare(as_host_sees(mask));
    restore_signals(mask);
}

/* A signal sent to a thread is lost if a sample is pending under the same number. */
static bool is_in_way_of_handler(uint64_t real_mask) {
    return signal_action_host_handler(self.number) == HOST_HANDLER_ORDINARY &&
           signal_action_is_taken(spare()) &&
           signal_action_host_handler(spare()) == HOST_HANDLER_NONE && !blocks_spare(real_mask);
}

/* The other threads follow at their next samples. */
static void make_way_for_handler(void) {
    uint64_t mask;
    if (signal_action_take(SECOND_SIGNAL) && self.number &&
        change_signal_mask(SIG_BLOCK, NULL, &mask) && is_in_way_of_handler(mask))
        move_outside_handler();
}

static void after_sample(int number, const siginfo_t *info, uint64_t *real_mask) {
    if (number != self.number) {
        /* Requests may reach perf out of order. */
        if (self.number && thread_random() % 16 == 0)
            cpu_sampler_ask_for_perf();
    } else if (UNLIKELY(self.has_just_moved)) {
        self.has_just_moved = controls->perf_offered && info->si_code != POLL_IN;
        if (blocks_spare(*real_mask) && is_pending(spare()))
            clear_samples_from_spare();
    } else if (UNLIKELY(is_in_way_of_handler(*real_mask))) {
        *real_mask = move_to_spare(*real_mask);
    }
}

static void handle_signal(int number, siginfo_t *info, void *context_pointer) {
    ucontext_t *context = context_pointer;
    int saved_errno = errno;
    uint64_t *real_mask = bits_of(&context->uc_sigmask);
    bool is_hit = watched_functions_take_signal(info, context);
    bool is_breakpoint = signal_is_breakpoints(info);
    bool is_sample = is_breakpoint || cpu_sampler_take_signal(info, context);
    /* A sample that sigsuspend or the like has let in ends that wait, and comes before the signal
     * that the host is waiting for. And a breakpoint that this handler has hit itself must not pass
     * for the same hit again, or raise the signal for ever. */
    if (UNLIKELY(is_sample && (is_hit || is_breakpoint || *real_mask & signal_bit(number))))
        is_sample = !take_hosts_pending(number, info);
    bool is_for_go = signal_action_host_handler(number) == HOST_HANDLER_GO;
    /* If it came although that mask blocks it, the host let it in, with sigsuspend or the like. */
    bool must_wait = !is_sample && !is_for_go && number == self.number && hides_block(*real_mask) &&
                     !(*real_mask & signal_bit(number));
    if (UNLIKELY(is_sample && atomic_load_explicit(&controls->wants_stacks, memory_order_relaxed)))
        stacks_emit(&(struct sample){RECORD_STACK_NOW, .context = context});
    if (is_sample)
        after_sample(number, info, real_mask);
    if (must_wait) {
        *real_mask = move_to_spare(as_host_sees(*real_mask));
        make_pending_again(number, info);
    }
    errno = saved_errno;
    if (is_for_go || (!is_sample && !must_wait))
        signal_action_run(number, info, context);
}

bool sampling_signal_start(void) {
    return signal_actions_start(handle_signal);
}

int sampling_signal_number(void) {
    return self.number;
}

struct signal_inheritance sampling_signal_inheritance(void) {
    uint64_t mask = 0;
    if (self.follows_spare)
        change_signal_mask(SIG_BLOCK, NULL, &mask);
    return (struct signal_inheritance){self.number ? self.number : FIRST_SIGNAL, hides_block(mask)};
}

void sampling_signal_begin_thread(struct signal_inheritance inheritance) {
    if (!signal_action_is_taken(inheritance.number))
        return;
    uint64_t bit = signal_bit(inheritance.number), mask = 0;
    change_signal_mask(SIG_BLOCK, NULL, &mask);
    self.number = inheritance.number;
    self.follows_spare = inheritance.host_blocks || (mask & bit && blocks_spare(mask));
    if (mask & bit && blocks_spare(mask))
        change_signal_mask(SIG_UNBLOCK, &bit, NULL);
    else if (mask & bit)
        move_outside_handler();
}

bool sampling_signal_is_taken(int number) {
    /* The child of a vfork shares this memory, but has handlers of its own. */
    return (number == FIRST_SIGNAL || number == SECOND_SIGNAL) && signal_action_is_taken(number) &&
           !membership_is_borrowed();
}

void sampling_signal_set_action(int number, const struct sigaction *action,
                                struct sigaction *previous) {
    signal_action_replace(number, action, previous);
    if (action && signal_action_host_handler(number) == HOST_HANDLER_ORDINARY)
        make_way_for_handler();
}

static uint64_t apply_change(int how, uint64_t mask, uint64_t named) {
    return how == SIG_SETMASK ? named : how == SIG_BLOCK ? mask | named : mask & ~named;
}

/* Whether the host would see `wanted` if that, less the sampling signal, were the real mask. */
static bool can_show(uint64_t wanted) {
    return as_host_sees(wanted & ~signal_bit(self.number)) == wanted;
}

/* With signals blocked. */
static uint64_t prepare_to_show(uint64_t wanted) {
    uint64_t bit = signal_bit(self.number);
    if (membership_is_borrowed()) /* It has no samples, and `self` is its parent's. */
        return wanted;
    if (!blocks_spare(wanted))
        return wanted & bit ? move_to_spare(wanted) : wanted;
    self.follows_spare = wanted & bit;
    return wanted & ~bit;
}

/* Whether passing this change on could let in a signal that stays blocked for the host. */
static bool may_open_gap(int how, uint64_t named) {
    if (how == SIG_SETMASK)
        return !can_show(named);
    return how == SIG_UNBLOCK && hides_block(named) && !(named & signal_bit(self.number));
}

int sampling_signal_change_mask(int (*change_mask)(int, const sigset_t *, sigset_t *), int how,
                                const sigset_t *set, sigset_t *previous) {
    const int number = self.number;
    if (!number || !signal_action_is_taken(number))
        return change_mask(how, set, previous);
    const uint64_t bit = signal_bit(number), named = set ? set->__val[0] : 0;
    sigset_t passed = {{how == SIG_UNBLOCK ? named : named & ~bit}}, before = {0};
    bool is_held = set && may_open_gap(how, named) && block_all_signals(bits_of(&before));
    int result = is_held ? 0 : change_mask(how, set ? &passed : NULL, &before);
    if (result)
        return result;

    uint64_t host_before = as_host_sees(*bits_of(&before));
    uint64_t wanted = apply_change(how, host_before, named);
    if (set && !is_held) {
        bool is_right =
            can_show(wanted) || apply_change(how, *bits_of(&before), *bits_of(&passed)) & bit;
        /* A handler may have moved the samples meanwhile. */
        is_held = (!is_right || self.number != number) && block_all_signals(NULL);
    }
    if (is_held)
        change_mask(SIG_SETMASK, &(sigset_t){{prepare_to_show(wanted)}}, NULL);
    if (previous)
        *bits_of(previous) = host_before;
    return 0;
}

void sampling_signal_make_way(const sigset_t *awaited) {
    /* Who asks for every signal rarely gets either; the handler deals with it if one comes. */
    if (self.number && sampling_signal_is_taken(self.number) &&
        sigismember(awaited, self.number) == 1 && sigismember(awaited, spare()) != 1)
        move_outside_handler();
}

bool sampling_signal_absorb(const siginfo_t *info) {
    uint64_t mask;
    if (!sampling_signal_is_taken(info->si_signo) || !block_all_signals(&mask))
        return false;
    bool is_sample = absorb_sample(info);
    restore_signals(mask);
    return is_sample;
}
