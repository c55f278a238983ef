/* Usage: relay laps | flood
 * With `laps`, threads compute, sleep and hand a mutex on, and it prints what happened when.
 * With `flood`, each line of input is a number of waits to make as fast as it can. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RUNNERS = 4, COMPUTE_MS = 80, SLEEP_MS = 150 };

static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static int64_t compute_cpu_ns, compute_ns, doze_ns;

static struct runner {
    pthread_t thread;
    pid_t tid;
    int64_t created_ns, began_ns, ended_ns, joined_ns;
} runners[RUNNERS];

DISTINCT static void compute(void) {
    int64_t start_ns = wall_ns();
    compute_cpu_ns += spin_for(COMPUTE_MS * MILLISECOND);
    compute_ns += wall_ns() - start_ns;
}

DISTINCT static void doze(void) {
    int64_t start_ns = wall_ns();
    sleep_ms(SLEEP_MS);
    doze_ns += wall_ns() - start_ns;
}

static void *run_lap(void *argument);

static void start_runner(struct runner *runner) {
    runner->created_ns = wall_ns();
    pthread_create(&runner->thread, NULL, run_lap, runner);
}

/* The next runner is waiting for the baton by the time that this one lets go. */
static void *run_lap(void *argument) {
    struct runner *runner = argument;
    runner->began_ns = wall_ns();
    runner->tid = gettid();
    char name[16];
    snprintf(name, sizeof name, "runner %d", (int)(runner - runners));
    pthread_setname_np(pthread_self(), name);
    pthread_mutex_lock(&baton);
    bool has_next = runner + 1 < runners + RUNNERS;
    __atomic_store_n(&baton.__data.__lock, 1, __ATOMIC_RELAXED); /* Nobody waits yet. */
    if (has_next)
        start_runner(runner + 1);
    compute();
    doze();
    while (has_next && __atomic_load_n(&baton.__data.__lock, __ATOMIC_RELAXED) < 2)
        sleep_ms(1);
    pthread_mutex_unlock(&baton);
    runner->ended_ns = wall_ns();
    return NULL;
}

static void run_laps(void) {
    start_runner(runners);
    puts("{\"runners\": [");
    for (struct runner *runner = runners; runner < runners + RUNNERS; runner++) {
        pthread_join(runner->thread, NULL);
        runner->joined_ns = wall_ns();
        printf("%s{\"tid\": %d, \"start\": [%ld, %ld], \"end\": [%ld, %ld]}\n",
               runner == runners ? "" : ",", runner->tid, runner->created_ns, runner->began_ns,
               runner->ended_ns, runner->joined_ns);
    }
    printf("], \"compute_cpu_ns\": %ld, \"compute_ns\": %ld, \"doze_ns\": %ld}\n", compute_cpu_ns,
           compute_ns, doze_ns);
}

/* Each wait times out at once. */
DISTINCT static void flood(void) {
    sem_t never;
    sem_init(&never, 0, 0);
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        for (long count = strtol(line, NULL, 10); count > 0; count--)
            sem_timedwait(&never, &(struct timespec){.tv_sec = -1});
        puts("done");
    }
}

int main(int count, char **arguments) {
    if (count > 1 && !strcmp(arguments[1], "flood"))
        flood();
    else
        run_laps();
    return 0;
}
