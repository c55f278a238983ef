/* A server asks libc for the smallest stacks allowed, and leaves no room for a signal frame.
 * Its other thread attributes must hold, and be left as they were. */
#include "signals.h"

#include <limits.h>

static void *work(void *unused) {
    volatile char request[10 << 10];
    for (size_t i = 0; i < sizeof request; i++)
        request[i] = 'r';
    churn_for_ms(125);
    CHECK(request[0] == 'r' && is_blocked(SIGUSR1));
    return NULL;
}

int main(void) {
    /* The loader binds each function at its first call, which takes much stack. */
    churn_for_ms(1);
    CHECK(!is_blocked(SIGUSR1));
    pthread_attr_t small;
    sigset_t mask = only(SIGUSR1);
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setsigmask_np(&small, &mask));
    CHECK(!pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
    for (int round = 0; round < 4; round++) {
        pthread_t worker;
        CHECK(!pthread_create(&worker, &small, work, NULL));
        join_thread(worker);
    }
    size_t size;
    CHECK(!pthread_attr_getstacksize(&small, &size) && size == (size_t)PTHREAD_STACK_MIN);
    CHECK(!pthread_attr_destroy(&small));
    puts("ok");
    return 0;
}
