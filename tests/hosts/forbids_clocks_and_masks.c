/* A decoder confines itself to little more than writing its result: no clock_gettime and no
 * rt_sigprocmask, which a profiler would like to use in every sample. */
#include "filters.h"

static struct sock_filter rules[] = {
    LOAD_CALL,
    ON(rt_sigreturn, ALLOW),
    ON(write, ALLOW),
    ON(exit_group, ALLOW),
    OTHERWISE(KILL_PROCESS),
};

static __attribute__((noinline)) void decode(long rounds) {
    while (rounds--)
        compute();
    __asm__ volatile(""); /* No tail call. */
}

int main(void) {
    long rounds = 9 * rounds_in_ms(50);
    INSTALL(rules, 0);
    decode(rounds);
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
