/* A handler for SIGURG does some work and then asks to be called again. The kernel drops a signal
 * whose number is pending already, so no sample may be waiting under that number. */
#include "host.h"

#include <signal.h>

static volatile sig_atomic_t calls;

static void handle(int number) {
    if (calls++)
        return;
    while (!has_used_ms(30))
        compute();
    raise(SIGURG);
}

int main(void) {
    signal(SIGURG, handle);
    raise(SIGURG);
    CHECK(calls == 2);
    churn_for_ms(500);
    puts("ok");
    return 0;
}
