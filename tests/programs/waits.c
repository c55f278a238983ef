/* Usage: waits [brief]
 * Waits in every way that the block profile knows, each in a function of its own, and prints how
 * often and how long. With `brief`, two threads pass a turn back and forth instead. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>

enum { ROUNDS = 3, HOLD_MS = 30, BRIEF_ROUNDS = 8000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore, answer;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static pthread_t partner;
static atomic_bool partner_is_ready, is_signalled, waiter_is_coming;

static struct timespec after_ms(clockid_t clock, int64_t ms) {
    int64_t ns = read_clock(clock) + ms * MILLISECOND;
    return (struct timespec){ns / (1000 * MILLISECOND), ns % (1000 * MILLISECOND)};
}

#define FAR(clock) (&(struct timespec[]){after_ms(clock, 60000)}[0])
#define SOON (&(struct timespec[]){after_ms(CLOCK_REALTIME, HOLD_MS)}[0])

static void keep_waiting(void) {
    partner_is_ready = true;
    while (!waiter_is_coming)
        sleep_ms(1);
    sleep_ms(HOLD_MS);
}

#define PARTNER(name, before, after)           \
    DISTINCT static void *name(void *unused) { \
        before;                                \
        keep_waiting();                        \
        after;                                 \
        return unused;                         \
    }

#define SIGNAL(lock, signal, unlock) (lock, atomic_store(&is_signalled, true), signal, unlock)

PARTNER(hold_mutex, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
PARTNER(hold_c11_mutex, mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex))
PARTNER(hold_as_writer, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock))
PARTNER(hold_as_reader, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock))
PARTNER(post, , sem_post(&semaphore))
PARTNER(come_last, , pthread_barrier_wait(&barrier))
PARTNER(linger, , )
PARTNER(signal_condition, ,
        SIGNAL(pthread_mutex_lock(&mutex), pthread_cond_signal(&condition),
               pthread_mutex_unlock(&mutex)))
PARTNER(signal_c11, ,
        SIGNAL(mtx_lock(&c11_mutex), cnd_signal(&c11_condition), mtx_unlock(&c11_mutex)))

#define ON_MUTEX(lock) (lock, pthread_mutex_unlock(&mutex))
#define ON_RWLOCK(lock) (lock, pthread_rwlock_unlock(&rwlock))
#define ON_CONDITION(wait)      \
    pthread_mutex_lock(&mutex); \
    while (!is_signalled)       \
        wait;                   \
    pthread_mutex_unlock(&mutex)
#define ON_C11_CONDITION(wait) \
    mtx_lock(&c11_mutex);      \
    while (!is_signalled)      \
        wait;                  \
    mtx_unlock(&c11_mutex)

// clang-format off
#define WAITS(X)                                                                                    \
    X(mutex_lock, hold_mutex, ON_MUTEX(pthread_mutex_lock(&mutex)))                                 \
    X(mutex_timedlock, hold_mutex, ON_MUTEX(pthread_mutex_timedlock(&mutex, FAR(CLOCK_REALTIME))))  \
    X(mutex_c11, hold_c11_mutex, (mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex)))                    \
    X(mutex_c11_timed, hold_c11_mutex,                                                              \
      (mtx_timedlock(&c11_mutex, FAR(CLOCK_REALTIME)), mtx_unlock(&c11_mutex)))                     \
    X(rwlock_read, hold_as_writer, ON_RWLOCK(pthread_rwlock_rdlock(&rwlock)))                       \
    X(rwlock_timed_read, hold_as_writer,                                                            \
      ON_RWLOCK(pthread_rwlock_timedrdlock(&rwlock, FAR(CLOCK_REALTIME))))                          \
    X(rwlock_write, hold_as_reader, ON_RWLOCK(pthread_rwlock_wrlock(&rwlock)))                      \
    X(rwlock_clock_write, hold_as_reader,                                                           \
      ON_RWLOCK(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, FAR(CLOCK_MONOTONIC))))        \
    X(condition_wait, signal_condition, ON_CONDITION(pthread_cond_wait(&condition, &mutex)))        \
    X(condition_clockwait, signal_condition,                                                        \
      ON_CONDITION(pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, FAR(CLOCK_MONOTONIC)))) \
    X(condition_c11, signal_c11, ON_C11_CONDITION(cnd_wait(&c11_condition, &c11_mutex)))            \
    X(condition_c11_timed, signal_c11,                                                              \
      ON_C11_CONDITION(cnd_timedwait(&c11_condition, &c11_mutex, FAR(CLOCK_REALTIME))))             \
    X(semaphore_wait, post, sem_wait(&semaphore))                                                   \
    X(semaphore_that_times_out, linger, sem_timedwait(&semaphore, SOON))                            \
    X(barrier_wait, come_last, pthread_barrier_wait(&barrier))                                      \
    X(join_plain, linger, (pthread_join(partner, NULL), partner = 0))                               \
    X(join_timed, linger, (pthread_timedjoin_np(partner, NULL, FAR(CLOCK_REALTIME)), partner = 0))  \
    X(join_c11, linger, (thrd_join(partner, NULL), partner = 0))
// clang-format on

#define DEFINE(name, partners_part, wait) \
    DISTINCT static void name(void) {     \
        wait;                             \
    }
WAITS(DEFINE)

DISTINCT static void start_partner(void *(*routine)(void *)) {
    partner_is_ready = is_signalled = waiter_is_coming = false;
    pthread_create(&partner, NULL, routine, NULL);
    while (!partner_is_ready)
        sleep_ms(1);
}

static void measure(const char *name, void *(*partners_part)(void *), void (*wait)(void)) {
    int64_t waited_ns = 0;
    for (int round = 0; round < ROUNDS; round++) {
        start_partner(partners_part);
        waiter_is_coming = true;
        int64_t start_ns = wall_ns();
        wait();
        waited_ns += wall_ns() - start_ns;
        if (partner)
            pthread_join(partner, NULL);
    }
    printf("\"%s\": {\"count\": %d, \"ns\": %ld},\n", name, ROUNDS, waited_ns);
}

DISTINCT static void never_wait(void) {
    for (int i = 0; i < 100000; i++) {
        ON_MUTEX(pthread_mutex_lock(&mutex));
        ON_RWLOCK(pthread_rwlock_rdlock(&rwlock));
        sem_post(&semaphore);
        sem_wait(&semaphore);
    }
}

static void *answer_each(void *unused) {
    for (int i = 0; i < BRIEF_ROUNDS; i++) {
        sem_wait(&semaphore);
        nanosleep(&(struct timespec){0, 1}, NULL); /* Timer slack makes it some 50 us. */
        sem_post(&answer);
    }
    return unused;
}

DISTINCT static void wait_briefly(void) {
    int64_t waited_ns = 0, count = 0;
    pthread_create(&partner, NULL, answer_each, NULL);
    for (int i = 0; i < BRIEF_ROUNDS; i++) {
        sem_post(&semaphore);
        if (sem_trywait(&answer) == 0)
            continue;
        int64_t start_ns = wall_ns();
        sem_wait(&answer);
        count++;
        waited_ns += wall_ns() - start_ns;
    }
    printf("\"wait_briefly\": {\"count\": %ld, \"ns\": %ld},\n", count, waited_ns);
}

int main(int count, char **arguments) {
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    sem_init(&answer, 0, 0);
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_condition);
    puts("{");
    if (count > 1 && !strcmp(arguments[1], "brief")) {
        wait_briefly();
    } else {
#define MEASURE(name, partners_part, wait) measure(#name, partners_part, name);
        WAITS(MEASURE)
        never_wait();
    }
    puts("\"never_wait\": {\"count\": 0, \"ns\": 0}}");
    return 0;
}
