/* Usage: contend holders | jump | fight ROUNDS | scramble ROUNDS
 * Threads wait for mutexes, and time their own waits. Prints, for each function that made them
 * wait, how long and how often. */
#include "tests/programs/clocks.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WAITERS = 4 };
enum way { BY_LOCK, BY_TIMEDLOCK, BY_CLOCKLOCK, BY_GIVING_UP };

static struct {
    long before_it;
    pthread_mutex_t mutex;
} table = {0, PTHREAD_MUTEX_INITIALIZER};
static pthread_mutex_t *mutex = &table.mutex;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static _Atomic int64_t waited_ns, waits;
static _Atomic int arrived, finished;
static pthread_t threads[WAITERS];

static struct timespec in_ms(clockid_t clock, int64_t ms) {
    int64_t ns = read_clock(clock) + ms * MILLISECOND;
    return (struct timespec){ns / (1000 * MILLISECOND), ns % (1000 * MILLISECOND)};
}

static int timed_lock(enum way way) {
    struct timespec real = in_ms(CLOCK_REALTIME, way == BY_GIVING_UP ? 100 : 60000);
    struct timespec steady = in_ms(CLOCK_MONOTONIC, 60000);
    int64_t start_ns = wall_ns();
    int error = way == BY_LOCK        ? pthread_mutex_lock(mutex)
                : way == BY_CLOCKLOCK ? pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &steady)
                                      : pthread_mutex_timedlock(mutex, &real);
    waited_ns += wall_ns() - start_ns;
    waits++;
    return error;
}

DISTINCT static void *wait_once(void *way) {
    arrived++;
    int error = timed_lock((enum way)(intptr_t)way);
    if (error != ((intptr_t)way == BY_GIVING_UP ? ETIMEDOUT : 0))
        abort();
    finished++;
    if (!error) {
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(mutex);
    }
    return NULL;
}

static void send_waiters(enum way way) {
    arrived = finished = 0;
    for (int i = 0; i < WAITERS; i++)
        pthread_create(&threads[i], NULL, wait_once, (void *)(intptr_t)way);
    while (arrived < WAITERS)
        sleep_ms(1);
}

static void report(const char *holder) {
    static const char *separator = "{";
    for (int i = 0; i < WAITERS; i++)
        pthread_join(threads[i], NULL);
    printf("%s\"%s\": {\"delay\": %ld, \"waits\": %ld}", separator, holder,
           atomic_exchange(&waited_ns, 0), atomic_exchange(&waits, 0));
    separator = ", ";
}

#define HOLDER(name, take, way, ms)                         \
    DISTINCT static void name(void) {                       \
        if (take(mutex))                                    \
            abort();                                        \
        send_waiters(way);                                  \
        sleep_ms(ms);                                       \
        while ((way) == BY_GIVING_UP && finished < WAITERS) \
            sleep_ms(1);                                    \
        pthread_mutex_unlock(mutex);                        \
        report(#name);                                      \
    }

HOLDER(hold_long, pthread_mutex_lock, BY_LOCK, 600)
HOLDER(hold_after_trylock, pthread_mutex_trylock, BY_LOCK, 300)
HOLDER(hold_against_timedlock, pthread_mutex_lock, BY_TIMEDLOCK, 300)
HOLDER(hold_against_clocklock, pthread_mutex_lock, BY_CLOCKLOCK, 300)
HOLDER(hold_past_their_patience, pthread_mutex_lock, BY_GIVING_UP, 300)

#define CONDITION_HOLDER(name, wait)  \
    DISTINCT static void name(void) { \
        pthread_mutex_lock(mutex);    \
        send_waiters(BY_LOCK);        \
        sleep_ms(300);                \
        while (finished < WAITERS)    \
            wait;                     \
        pthread_mutex_unlock(mutex);  \
        report(#name);                \
    }

static struct timespec real_deadline, steady_deadline;
CONDITION_HOLDER(let_go_in_wait, pthread_cond_wait(&changed, mutex))
CONDITION_HOLDER(let_go_in_timedwait, pthread_cond_timedwait(&changed, mutex, &real_deadline))
CONDITION_HOLDER(let_go_in_clockwait,
                 pthread_cond_clockwait(&changed, mutex, CLOCK_MONOTONIC, &steady_deadline))

DISTINCT static void unlock_inner_level(void) {
    pthread_mutex_unlock(mutex);
}

DISTINCT static void hold_recursively(void) {
    pthread_mutex_lock(mutex);
    pthread_mutex_lock(mutex);
    send_waiters(BY_LOCK);
    sleep_ms(300);
    unlock_inner_level();
    pthread_mutex_unlock(mutex);
    report("hold_recursively");
}

static void play_holders(void) {
    real_deadline = in_ms(CLOCK_REALTIME, 100000);
    steady_deadline = in_ms(CLOCK_MONOTONIC, 100000);
    hold_long();
    hold_after_trylock();
    hold_against_timedlock();
    hold_against_clocklock();
    hold_past_their_patience();
    let_go_in_wait();
    let_go_in_timedwait();
    let_go_in_clockwait();
    mutex = malloc(sizeof *mutex);
    *mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    hold_recursively();
}

/* Not DISTINCT, so that the compiler makes its last call a jump. */
__attribute__((noinline)) static void hold_and_jump(void) {
    pthread_mutex_lock(mutex);
    send_waiters(BY_LOCK);
    sleep_ms(300);
    pthread_mutex_unlock(mutex);
}

/* A thread that loses the CPU on its way to a free mutex has not waited for it. */
static void take_in_fight(void) {
    if (pthread_mutex_trylock(mutex))
        timed_lock(BY_LOCK);
}

DISTINCT static void hold_mostly(void) {
    take_in_fight();
    nanosleep(&(struct timespec){0, 300000}, NULL);
    pthread_mutex_unlock(mutex);
}

DISTINCT static void hold_hardly(void) {
    take_in_fight();
    pthread_mutex_unlock(mutex);
}

static void *fight(void *rounds) {
    for (intptr_t round = 0; round < (intptr_t)rounds; round++) {
        hold_mostly();
        nanosleep(&(struct timespec){0, 100000}, NULL);
        hold_hardly();
    }
    return NULL;
}

static void *scramble(void *rounds) {
    for (intptr_t round = 0; round < (intptr_t)rounds; round++) {
        take_in_fight();
        spin_briefly();
        pthread_mutex_unlock(mutex);
        spin_briefly();
    }
    return NULL;
}

int main(int count, char **arguments) {
    if (count == 2 && !strcmp(arguments[1], "holders")) {
        play_holders();
    } else if (count == 2 && !strcmp(arguments[1], "jump")) {
        hold_and_jump();
        report("hold_and_jump");
    } else if (count == 3) {
        for (int i = 0; i < WAITERS; i++)
            pthread_create(&threads[i], NULL, strcmp(arguments[1], "fight") ? scramble : fight,
                           (void *)strtol(arguments[2], NULL, 10));
        report("all");
    } else {
        return 2;
    }
    puts("}");
    return 0;
}
