/* Usage: live_threads COUNT
 * Starts that many threads, each of which keeps a block, works, and stays. Answers with the CPU
 * time of the work. */
#include "tests/stress/cues.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static _Atomic int64_t worked_ns;
static _Thread_local void *volatile block;

DISTINCT static void keep_block(void) {
    block = malloc(1000);
}

DISTINCT static void work(void) {
    worked_ns += spin_for(15 * MILLISECOND);
}

static void *live(void *unused) {
    keep_block();
    pthread_barrier_wait(&barrier);
    work();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(int count, char **arguments) {
    require(count == 2, "usage");
    long threads = strtol(arguments[1], NULL, 10);
    pthread_barrier_init(&barrier, NULL, threads + 1);
    answer_and_wait(0);
    /* Thousands of busy threads must not starve the rest of the machine. */
    require(nice(19) >= 0, "nice");
    for (pthread_t thread; threads--;)
        require(pthread_create(&thread, NULL, live, NULL) == 0, "pthread_create");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    answer_and_wait(worked_ns);
    return 0;
}
