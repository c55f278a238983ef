/* A thread pool shuts down by cancelling its idle workers. Each must unwind through the hook
 * around its wait, and own the mutex again in its clean-up handler. */
#include "host.h"

#include <stdint.h>

enum { WORKERS = 3 };
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int cleaned;

static void unlock(void *unused) {
    cleaned++;
    CHECK(!pthread_mutex_unlock(&lock));
}

static void *idle(void *kind) {
    const struct timespec far = {time(NULL) + 1000, 0};
    CHECK(!pthread_mutex_lock(&lock));
    pthread_cleanup_push(unlock, NULL);
    for (;;) {
        churn();
        if ((intptr_t)kind == 0)
            pthread_cond_wait(&never, &lock);
        else if ((intptr_t)kind == 1)
            pthread_cond_timedwait(&never, &lock, &far);
        else
            pthread_cond_clockwait(&never, &lock, CLOCK_REALTIME, &far);
    }
    pthread_cleanup_pop(0);
}

int main(void) {
    while (!has_used_ms(500)) {
        pthread_t workers[WORKERS];
        cleaned = 0;
        for (intptr_t i = 0; i < WORKERS; i++)
            workers[i] = start_thread(idle, (void *)i);
        churn_for_ms(5);
        for (int i = 0; i < WORKERS; i++)
            CHECK(!pthread_cancel(workers[i]) && join_thread(workers[i]) == PTHREAD_CANCELED);
        CHECK(cleaned == WORKERS);
    }
    puts("ok");
    return 0;
}
