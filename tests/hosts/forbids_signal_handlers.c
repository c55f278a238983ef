/* A program without signal handlers leaves rt_sigreturn out of its filter, so the first sample
 * to return would kill it. Sampling has to stop. */
#include "filters.h"

static struct sock_filter rules[] = {
    LOAD_CALL,
    ON(write, ALLOW),
    ON(exit_group, ALLOW),
    OTHERWISE(KILL_PROCESS),
};

int main(void) {
    long rounds = rounds_in_ms(400) / 8;
    INSTALL(rules, 0);
    while (rounds--)
        compute();
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
