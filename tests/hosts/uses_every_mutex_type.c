/* A database uses recursive, error-checking, robust and priority-inheriting mutexes, and relies
 * on their error codes. Each must exclude, and fail, exactly as in libc. */
#include "host.h"

#include <errno.h>

static pthread_mutex_t lock;
static long counter;

static void make_lock(int type, int robustness, int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    CHECK(!pthread_mutex_init(&lock, &attributes));
}

static void *count(void *unused) {
    for (int i = 0; i < 20; i++) {
        CHECK(!pthread_mutex_lock(&lock));
        long before = counter;
        churn();
        counter = before + 1;
        CHECK(!pthread_mutex_unlock(&lock));
    }
    return NULL;
}

static void *find_it_held(void *unused) {
    CHECK(pthread_mutex_trylock(&lock) == EBUSY);
    CHECK(pthread_mutex_timedlock(&lock, &(struct timespec){1, 0}) == ETIMEDOUT);
    CHECK(pthread_mutex_clocklock(&lock, CLOCK_REALTIME, &(struct timespec){1, 0}) == ETIMEDOUT);
    return NULL;
}

static void *die_holding_it(void *unused) {
    CHECK(!pthread_mutex_lock(&lock));
    return NULL;
}

static void check_exclusion(int type) {
    counter = 0;
    pthread_t other = start_thread(count, NULL);
    count(NULL);
    join_thread(other);
    CHECK(counter == 40 && !pthread_mutex_lock(&lock));
    join_thread(start_thread(find_it_held, NULL));
    if (type == PTHREAD_MUTEX_RECURSIVE)
        CHECK(!pthread_mutex_lock(&lock) && !pthread_mutex_unlock(&lock));
    if (type == PTHREAD_MUTEX_ERRORCHECK)
        CHECK(pthread_mutex_lock(&lock) == EDEADLK);
    CHECK(!pthread_mutex_unlock(&lock));
    if (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK)
        CHECK(pthread_mutex_unlock(&lock) == EPERM);
}

static void check_recovery(void) {
    join_thread(start_thread(die_holding_it, NULL));
    CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD);
    CHECK(!pthread_mutex_consistent(&lock) && !pthread_mutex_unlock(&lock));
    join_thread(start_thread(die_holding_it, NULL));
    CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD && !pthread_mutex_unlock(&lock));
    for (int i = 0; i < 3; i++)
        CHECK(pthread_mutex_lock(&lock) == ENOTRECOVERABLE);
}

int main(void) {
    const int types[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK,
                         PTHREAD_MUTEX_ADAPTIVE_NP};
    for (int round = 0; round < 16 || !has_used_ms(500); round++) {
        make_lock(types[round % 4], round & 4 ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED,
                  round & 8 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        check_exclusion(types[round % 4]);
        if (round & 4)
            check_recovery();
        CHECK(!pthread_mutex_destroy(&lock));
    }
    puts("ok");
    return 0;
}
