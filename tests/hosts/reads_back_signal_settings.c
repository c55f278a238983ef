/* A library saves masks and handlers, changes them and puts them back. Whatever is read must be
 * what was set, for every signal, and in new threads and children too. */
#include "signals.h"

#include <unistd.h>

static void on_signal(int number) {
}

static void *check_mask(void *expected) {
    for (int number = 1; number < SIGSYS; number++)
        if (number != SIGKILL && number != SIGSTOP)
            CHECK(is_blocked(number) == sigismember(expected, number));
    return NULL;
}

static void try_mask(int how, sigset_t change, sigset_t expected) {
    change_mask(how, change);
    churn_for_ms(4);
    check_mask(&expected);
    join_thread(start_thread(check_mask, &expected));
}

static void try_signal(int number) {
    sigset_t none, rest = every_signal();
    sigemptyset(&none);
    sigdelset(&rest, number);
    try_mask(SIG_SETMASK, only(number), only(number));
    try_mask(SIG_BLOCK, rest, every_signal());
    try_mask(SIG_UNBLOCK, only(number), rest);
    try_mask(SIG_BLOCK, only(number), every_signal());
    try_mask(SIG_UNBLOCK, rest, only(number));
    try_mask(SIG_SETMASK, none, none);

    struct sigaction set = {
        .sa_handler = on_signal, .sa_flags = SA_RESETHAND, .sa_mask = only(SIGHUP)};
    CHECK(action_of(number).sa_handler == SIG_DFL && !sigaction(number, &set, NULL));
    churn_for_ms(4);
    struct sigaction got = action_of(number);
    CHECK(got.sa_handler == on_signal && sigismember(&got.sa_mask, SIGHUP));
    CHECK((got.sa_flags & (SA_RESETHAND | SA_RESTART | SA_ONSTACK | SA_SIGINFO)) == SA_RESETHAND);
    CHECK(!kill(getpid(), number) && action_of(number).sa_handler == SIG_DFL);
}

int main(void) {
    while (!has_used_ms(500)) {
        try_signal(SIGURG);
        try_signal(SIGWINCH);
        try_signal(SIGPROF);
    }
    sigset_t all = every_signal();
    change_mask(SIG_BLOCK, all);
    pid_t child = fork();
    check_mask(&all);
    if (child == 0)
        _exit(0);
    CHECK(wait_status(child) == 0);
    puts("ok");
    return 0;
}
