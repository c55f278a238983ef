/* Like a browser, a program has its filter raise SIGSYS, and answers those calls itself. Its
 * handler must see its own calls and no others. */
#include "filters.h"

#include <signal.h>
#include <ucontext.h>

static struct sock_filter rules[] = {
    LOAD_CALL,
    ON(brk, ALLOW),
    ON(mmap, ALLOW),
    ON(munmap, ALLOW),
    ON(getrandom, ALLOW),
    ON(clock_gettime, ALLOW),
    ON(rt_sigreturn, ALLOW),
    ON(write, ALLOW),
    ON(exit_group, ALLOW),
    OTHERWISE(TRAP),
};

static void answer(int number, siginfo_t *info, void *context) {
    if (info->si_syscall != SYS_getuid)
        _exit(2);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = 4242;
}

int main(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    CHECK(!sigaction(SIGSYS, &action, NULL));
    INSTALL(rules, 0);
    while (!has_used_ms(500)) {
        churn();
        CHECK(getuid() == 4242);
    }
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
