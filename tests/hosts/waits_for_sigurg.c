/* A program keeps SIGURG blocked and collects it with sigwait and its relatives, first alone and
 * then among all signals. It must stay pending until then, and come exactly once. */
#include "signals.h"

#include <errno.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void on_urgent(int number) {
    handled++;
}

static void suspend_until_handled(void) {
    sigset_t rest = every_signal();
    sigdelset(&rest, SIGURG);
    signal(SIGURG, on_urgent);
    CHECK(!kill(getpid(), SIGWINCH) && !kill(getpid(), SIGURG) && !handled);
    sigsuspend(&rest);
    CHECK(handled == 1);
}

static void exchange(int number, sigset_t awaited) {
    sigset_t pending;
    siginfo_t info;
    int taken;
    churn_for_ms(2);
    CHECK(sigtimedwait(&awaited, &info, &(struct timespec){0}) < 0 && errno == EAGAIN);
    CHECK(!sigqueue(getpid(), number, (union sigval){.sival_int = 42}));
    churn_for_ms(2);
    CHECK(!sigpending(&pending) && sigismember(&pending, number) && is_blocked(number));
    CHECK(sigwaitinfo(&awaited, &info) == number && info.si_value.sival_int == 42);
    CHECK(!kill(getpid(), number) && !sigwait(&awaited, &taken) && taken == number);
}

int main(void) {
    churn_for_ms(100);
    change_mask(SIG_BLOCK, only(SIGURG));
    while (!has_used_ms(300))
        exchange(SIGURG, only(SIGURG));
    change_mask(SIG_BLOCK, every_signal());
    exchange(SIGWINCH, every_signal());
    while (!has_used_ms(500))
        exchange(SIGURG, every_signal());
    exchange(SIGWINCH, every_signal());
    suspend_until_handled();
    puts("ok");
    return 0;
}
