/* Usage: short_threads COUNT MICROSECONDS_EACH
 * Runs that many threads, a few at a time, beside a main thread that works too. Prints the CPU time
 * of each function and of the process. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

static _Atomic int64_t early_ns, late_ns, main_ns;

DISTINCT static void work_early(int64_t ns) {
    early_ns += spin_for(ns);
}

DISTINCT static void work_late(int64_t ns) {
    late_ns += spin_for(ns);
}

DISTINCT static void work_on_main(int64_t ns) {
    main_ns += spin_for(ns);
}

static int work(void *ns) {
    work_early((intptr_t)ns / 4);
    work_late((intptr_t)ns * 3 / 4);
    return 0;
}

static void *work_and_exit(void *ns) {
    work(ns);
    pthread_exit(NULL);
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    int64_t mean_ns = strtol(arguments[2], NULL, 10) * 1000;
    unsigned seed = 1;
    for (long left = strtol(arguments[1], NULL, 10); left > 0; left -= 2) {
        intptr_t ns = mean_ns / 2 + rand_r(&seed) % mean_ns;
        pthread_t posix_thread;
        thrd_t c11_thread;
        if (pthread_create(&posix_thread, NULL, work_and_exit, (void *)ns) ||
            thrd_create(&c11_thread, work, (void *)ns) != thrd_success)
            return 1;
        pthread_join(posix_thread, NULL);
        thrd_join(c11_thread, NULL);
        work_on_main(ns / 2);
    }
    printf("{\"total\": %ld, \"functions\": {\"work_early\": %ld, \"work_late\": %ld, "
           "\"work_on_main\": %ld}}\n",
           read_clock(CLOCK_PROCESS_CPUTIME_ID), early_ns, late_ns, main_ns);
    return 0;
}
