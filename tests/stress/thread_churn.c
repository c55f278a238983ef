/* Usage: thread_churn COUNT
 * At each cue, runs that many threads, a few at a time. Each allocates once and works briefly.
 * Answers with the CPU time of all work so far. */
#include "tests/stress/cues.h"

#include <pthread.h>
#include <stdatomic.h>

enum { AT_ONCE = 4 };

static _Atomic int64_t worked_ns;

DISTINCT static void allocate(void) {
    allocate_and_free(1000);
}

DISTINCT static void work(void) {
    worked_ns += spin_for(MILLISECOND / 10);
}

static void *live(void *unused) {
    allocate();
    work();
    return unused;
}

int main(int count, char **arguments) {
    require(count == 2, "usage");
    while (answer_and_wait(worked_ns)) {
        for (long left = strtol(arguments[1], NULL, 10); left > 0; left -= AT_ONCE) {
            pthread_t threads[AT_ONCE];
            for (int i = 0; i < AT_ONCE; i++)
                require(pthread_create(&threads[i], NULL, live, NULL) == 0, "pthread_create");
            for (int i = 0; i < AT_ONCE; i++)
                pthread_join(threads[i], NULL);
        }
    }
    return 0;
}
