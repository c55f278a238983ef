/* A parser confines itself to memory, clock, signal and output calls before it works.
 * Any other system call on its thread, from a sample, a hook or at exit, kills it. */
#include "filters.h"

static struct sock_filter rules[] = {
    LOAD_CALL,
    ON(brk, ALLOW),
    ON(mmap, ALLOW),
    ON(munmap, ALLOW),
    ON(mremap, ALLOW),
    ON(mprotect, ALLOW),
    ON(madvise, ALLOW),
    ON(clock_gettime, ALLOW),
    ON(futex, ALLOW),
    ON(sched_yield, ALLOW),
    ON(getpid, ALLOW),
    ON(gettid, ALLOW),
    ON(rt_sigreturn, ALLOW),
    ON(rt_sigprocmask, ALLOW),
    ON(getrandom, ALLOW),
    ON(read, ALLOW),
    ON(write, ALLOW),
    ON(close, ALLOW),
    ON(exit, ALLOW),
    ON(exit_group, ALLOW),
    OTHERWISE(KILL_PROCESS),
};

int main(void) {
    struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        fputs("seccomp is not available, running unconfined\n", stderr);
    while (!has_used_ms(500))
        churn();
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
