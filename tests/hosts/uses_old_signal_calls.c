/* A program from System V or BSD days uses sigset, sigignore, sigblock and their kin, which
 * reach the kernel without passing sigaction or sigprocmask. */
#include "signals.h"

#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t handled;

static void count(int number) {
    handled++;
}

static void try_signal(int number) {
    handled = 0;
    CHECK(sigset(number, count) == SIG_DFL);
    churn_for_ms(20);
    CHECK(sigset(number, SIG_HOLD) == count && is_blocked(number) && !kill(getpid(), number));
    CHECK(!handled && sigset(number, count) == SIG_HOLD && handled == 1);
    CHECK(!sighold(number) && is_blocked(number) && !sigrelse(number) && !is_blocked(number));

    CHECK(!siginterrupt(number, 0) && action_of(number).sa_flags & SA_RESTART);
    CHECK(!siginterrupt(number, 1) && !(action_of(number).sa_flags & SA_RESTART));
    CHECK(ssignal(number, count) == count && !(action_of(number).sa_flags & SA_RESTART));
    CHECK(!sigignore(number) && action_of(number).sa_handler == SIG_IGN);
    churn_for_ms(20);
    CHECK(signal(number, SIG_DFL) == SIG_IGN && handled == 1);
}

int main(void) {
    try_signal(SIGURG);
    try_signal(SIGWINCH);
    try_signal(SIGUSR1);
    int before = sigblock(~0);
    churn_for_ms(400);
    CHECK(is_blocked(SIGURG) && sigblock(0) & 1 << (SIGURG - 1));
    CHECK(sigsetmask(before) & 1 << (SIGURG - 1) && !is_blocked(SIGURG));
    puts("ok");
    return 0;
}
