/* The signal calls of ISO C, BSD and System V. libc's own reach the kernel past the hooks for
 * sigaction and sigprocmask. */
#include "preload/recorder/kernel.h"
#include "preload/recorder/sampling_signal.h"
#include "shim/next.h"

static _Atomic uint64_t interrupting; /* libc's record of siginterrupt is private. */

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number,
                                sighandler_t handler, int flags) {
    if (handler == SIG_ERR || !sampling_signal_is_taken(number))
        return real(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, previous;
    if (!(flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    if (interrupting & signal_bit(number))
        action.sa_flags &= ~SA_RESTART;
    sampling_signal_set_action(number, &action, &previous);
    return previous.sa_handler;
}

HOOK sighandler_t signal(int number, sighandler_t handler) {
    return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

HOOK sighandler_t bsd_signal(int number, sighandler_t handler) {
    return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

HOOK sighandler_t ssignal(int number, sighandler_t handler) {
    return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

HOOK sighandler_t sysv_signal(int number, sighandler_t handler) {
    return set_handler(NEXT(sysv_signal), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

/* What `signal` means in a program compiled for strict ISO C. */
HOOK sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(NEXT(sysv_signal), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

HOOK int siginterrupt(int number, int interrupts) {
    if (NEXT(siginterrupt)(number, interrupts))
        return -1;
    if (interrupts)
        interrupting |= signal_bit(number);
    else
        interrupting &= ~signal_bit(number);
    if (sampling_signal_is_taken(number)) {
        struct sigaction action;
        sampling_signal_set_action(number, NULL, &action);
        action.sa_flags = (action.sa_flags & ~SA_RESTART) | (interrupts ? 0 : SA_RESTART);
        sampling_signal_set_action(number, &action, NULL);
    }
    return 0;
}

HOOK int sigignore(int number) {
    return sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

static int change_one(int how, int number, sigset_t *previous) {
    sigset_t set = {0};
    return sigaddset(&set, number) ? -1 : sigprocmask(how, &set, previous);
}

HOOK int sighold(int number) {
    return change_one(SIG_BLOCK, number, NULL);
}

HOOK int sigrelse(int number) {
    return change_one(SIG_UNBLOCK, number, NULL);
}

HOOK sighandler_t sigset(int number, sighandler_t handler) {
    bool holds = handler == SIG_HOLD;
    struct sigaction action = {.sa_handler = handler}, previous;
    sigset_t mask;
    if (sigaction(number, holds ? NULL : &action, &previous) ||
        change_one(holds ? SIG_BLOCK : SIG_UNBLOCK, number, &mask))
        return SIG_ERR;
    return sigismember(&mask, number) ? SIG_HOLD : previous.sa_handler;
}

static int change_first_32(int how, int bits) {
    sigset_t set = {{(unsigned)bits}}, previous;
    return sigprocmask(how, &set, &previous) ? -1 : (int)previous.__val[0];
}

HOOK int sigblock(int bits) {
    return change_first_32(SIG_BLOCK, bits);
}

HOOK int sigsetmask(int bits) {
    return change_first_32(SIG_SETMASK, bits);
}
