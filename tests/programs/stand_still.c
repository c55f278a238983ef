/* Usage: stand_still IDLE_THREADS [deadlock] [spin] [undumpable]
 * Starts threads that stay where they are, prints a line, and waits for the end of its input. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, pool = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t ledger = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both_hold;
static atomic_int on_their_way;

DISTINCT static void *idle(void *unused) {
    pthread_mutex_lock(&pool);
    on_their_way--;
    while (!unused)
        pthread_cond_wait(&has_work, &pool);
    return unused;
}

DISTINCT static void *transfer(void *unused) {
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both_hold);
    on_their_way--;
    pthread_rwlock_rdlock(&ledger);
    return unused;
}

DISTINCT static void *audit(void *unused) {
    pthread_rwlock_wrlock(&ledger);
    pthread_barrier_wait(&both_hold);
    on_their_way--;
    pthread_mutex_lock(&accounts);
    return unused;
}

DISTINCT static void *await_audit(void *auditor) {
    on_their_way--;
    pthread_join((pthread_t)auditor, NULL);
    return NULL;
}

DISTINCT static void *spin(void *unused) {
    on_their_way--;
    spin_for(120000 * MILLISECOND);
    return unused;
}

static pthread_t start(const char *name, void *(*routine)(void *), void *argument) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    pthread_t thread;
    on_their_way++;
    if (pthread_create(&thread, &small, routine, argument))
        exit(1);
    pthread_setname_np(thread, name);
    return thread;
}

DISTINCT static void start_pool(long count) {
    while (count-- > 0)
        start("idle", idle, NULL);
}

static void write_nothing(int number) {
    on_their_way -= !write(STDOUT_FILENO, &number, 0);
}

/* One of its waits is interrupted by a handler that makes a hooked call. */
DISTINCT static void start_deadlock(void) {
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_t waiter = start("transfer", transfer, NULL);
    start("boss\x1b[0m", await_audit, (void *)start("audit", audit, NULL));
    while (on_their_way)
        sleep_ms(1);
    sleep_ms(20);
    on_their_way++;
    signal(SIGUSR1, write_nothing);
    pthread_kill(waiter, SIGUSR1);
}

int main(int count, char **arguments) {
    start_pool(count > 1 ? strtol(arguments[1], NULL, 10) : 0);
    for (int i = 2; i < count; i++) {
        if (!strcmp(arguments[i], "deadlock"))
            start_deadlock();
        else if (!strcmp(arguments[i], "spin"))
            start("spinner", spin, NULL);
        else if (!strcmp(arguments[i], "undumpable"))
            prctl(PR_SET_DUMPABLE, 0);
    }
    while (on_their_way)
        sleep_ms(1);
    puts("ready");
    fflush(stdout);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
    return 0;
}
