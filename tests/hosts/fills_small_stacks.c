/* A server asks libc for the smallest stacks allowed, and leaves no room for a signal frame.
 * It does so for one thread, and then for all. Its other thread attributes must hold, and be left
 * as they were. */
#include "signals.h"

#include <limits.h>
#include <threads.h>

static void *work(void *unused) {
    volatile char request[10 << 10];
    for (size_t i = 0; i < sizeof request; i++)
        request[i] = 'r';
    churn_for_ms(500);
    CHECK(request[0] == 'r' && is_blocked(SIGUSR1));
    return NULL;
}

static int work_in_c11(void *unused) {
    work(NULL);
    return -7;
}

static void check_size_and_destroy(pthread_attr_t *attributes) {
    size_t size;
    CHECK(!pthread_attr_getstacksize(attributes, &size) && size == (size_t)PTHREAD_STACK_MIN);
    CHECK(!pthread_attr_destroy(attributes));
}

int main(void) {
    /* The loader binds each function at its first call, which takes much stack. */
    churn_for_ms(1);
    CHECK(!is_blocked(SIGUSR1));
    pthread_attr_t small;
    sigset_t mask = only(SIGUSR1);
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setsigmask_np(&small, &mask));
    CHECK(!pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
    /* All run at once, so that none gets another's stack from libc's cache. */
    pthread_t workers[3];
    CHECK(!pthread_create(&workers[0], &small, work, NULL));

    CHECK(!pthread_setattr_default_np(&small));
    check_size_and_destroy(&small);
    workers[1] = start_thread(work, NULL);

    pthread_attr_t sizeless;
    CHECK(!pthread_attr_init(&sizeless) && !pthread_attr_setsigmask_np(&sizeless, &mask));
    CHECK(!pthread_create(&workers[2], &sizeless, work, NULL));

    thrd_t c11_worker;
    int result;
    CHECK(thrd_create(&c11_worker, work_in_c11, NULL) == thrd_success);
    CHECK(thrd_join(c11_worker, &result) == thrd_success && result == -7);
    for (int i = 0; i < 3; i++)
        join_thread(workers[i]);

    CHECK(!pthread_getattr_default_np(&small));
    check_size_and_destroy(&small);
    puts("ok");
    return 0;
}
