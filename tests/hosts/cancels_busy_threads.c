/* A solver cancels workers in mid-computation, some deferred and some asynchronously. A sample
 * must survive that, and no hook may add a cancellation point. */
#include "host.h"

#include <semaphore.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;
static _Atomic int cleaned, is_cancellable;

static void clean_up(void *unused) {
    cleaned++;
}

static void *work(void *is_asynchronous) {
    pthread_cleanup_push(clean_up, NULL);
    sem_post(&started);
    if (is_asynchronous) {
        is_cancellable = 1;
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
        for (;;)
            compute();
    }
    for (;;) {
        pthread_mutex_lock(&lock);
        churn();
        pthread_mutex_unlock(&lock);
        compute();
        is_cancellable = 1;
        pthread_testcancel();
        is_cancellable = 0;
    }
    pthread_cleanup_pop(0);
}

int main(void) {
    sem_init(&started, 0, 0);
    for (int round = 0; !has_used_ms(500); round++) {
        is_cancellable = 0;
        pthread_t worker = start_thread(work, round % 2 ? &round : NULL);
        CHECK(!sem_wait(&started));
        for (int i = 0; i < round % 50; i++)
            compute();
        CHECK(!pthread_cancel(worker) && join_thread(worker) == PTHREAD_CANCELED);
        CHECK(is_cancellable && cleaned == round + 1);
    }
    puts("ok");
    return 0;
}
