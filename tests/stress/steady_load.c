/* Usage: steady_load PAUSE_MS
 * Runs pairs of short threads that work, allocate and wait for each other, with a pause between
 * pairs. At each cue the main thread allocates a block so large that it is sure to be sampled. */
#include "tests/stress/cues.h"

#include <pthread.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

DISTINCT static void mark(void) {
    allocate_and_free(64 << 20);
}

DISTINCT static void *work(void *unused) {
    for (int i = 0; i < 100; i++)
        allocate_and_free(10000);
    spin_for(MILLISECOND / 2);
    pthread_mutex_lock(&gate);
    sleep_ms(1);
    pthread_mutex_unlock(&gate);
    return unused;
}

static void *keep_busy(void *pause_ms) {
    for (;;) {
        pthread_t partner;
        require(pthread_create(&partner, NULL, work, NULL) == 0, "pthread_create");
        work(NULL);
        pthread_join(partner, NULL);
        sleep_ms((intptr_t)pause_ms);
    }
    return NULL;
}

int main(int count, char **arguments) {
    require(count == 2, "usage");
    pthread_t thread;
    intptr_t pause_ms = strtol(arguments[1], NULL, 10);
    require(pthread_create(&thread, NULL, keep_busy, (void *)pause_ms) == 0, "pthread_create");
    while (answer_and_wait(0))
        mark();
    return 0;
}
