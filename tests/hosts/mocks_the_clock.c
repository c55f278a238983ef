/* A test suite replaces clock_gettime with a frozen clock of its own, which is not safe in a signal
 * handler or inside malloc. Nobody else may call it. */
#include "host.h"

static volatile int calls;

int clock_gettime(clockid_t clock, struct timespec *time) {
    calls++;
    *time = (struct timespec){1, 0};
    return 0;
}

int main(void) {
    churn_for_ms(500);
    CHECK(calls == 0);
    puts("ok");
    return 0;
}
