/* A service puts one filter on all its threads while they are busy. A sample that began just
 * before must not go on to make a call that is now fatal. */
#include "filters.h"

enum { WORKERS = 4 };
static _Atomic int stop;

static struct sock_filter rules[] = {
    LOAD_CALL,
    ON(clock_gettime, KILL_PROCESS),
    ON(timer_settime, KILL_PROCESS),
    ON(timer_delete, KILL_PROCESS),
    ON(sched_yield, KILL_PROCESS),
    OTHERWISE(ALLOW),
};

static void *work(void *unused) {
    while (!stop)
        compute();
    return NULL;
}

int main(void) {
    pthread_t workers[WORKERS];
    long rounds = rounds_in_ms(50);
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start_thread(work, NULL);
    rounds_in_ms(200);
    INSTALL(rules, SECCOMP_FILTER_FLAG_TSYNC);
    while (rounds--)
        compute();
    stop = 1;
    for (int i = 0; i < WORKERS; i++)
        join_thread(workers[i]);
    puts("ok");
    return 0;
}
