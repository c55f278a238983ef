/* A runtime installs one catch-all handler, with the same flags and mask as Go's. It must be called
 * for the signals that are sent, and for no others. */
#include "host.h"

#include <signal.h>

static volatile sig_atomic_t calls;

static void catch_all(int number, siginfo_t *info, void *context) {
    calls++;
}

int main(void) {
    struct sigaction action = {.sa_sigaction = catch_all,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &action, NULL);
    churn_for_ms(250);
    CHECK(calls == 0);
    raise(SIGURG);
    raise(SIGWINCH);
    churn_for_ms(250);
    CHECK(calls == 2);
    puts("ok");
    return 0;
}
