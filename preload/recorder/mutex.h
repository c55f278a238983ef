/* Reports waits for mutexes, and who lets go of a mutex that others wait for. The collector puts
 * the two together. For the mutex hooks; never allocates or waits, and leaves errno alone. */
#pragma once

#include "preload/recorder/host_code.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether this thread has gone long enough without contention to trust a look at the lock word.
 * That look is cheaper than a trylock, but misses a wait if another thread gets in just after it.
 * Not 0 until then, so that one OR tests both. */
extern INTERNAL THREAD_LOCAL int mutex_distrust;

/* The fast path of lock. */
static inline bool mutex_looks_free(const pthread_mutex_t *mutex) {
    return !(__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) | mutex_distrust);
}

/* The fast path of unlock: glibc's lock word is above 1 whenever a waiter may be asleep. */
static inline bool mutex_may_have_waiters(const pthread_mutex_t *mutex) {
    return (unsigned)__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) > 1;
}

/* Whether the hook should begin with a trylock, to learn whether it is about to wait. If not,
 * mutex_begin_wait goes by the lock word. */
bool mutex_wants_trylock(const pthread_mutex_t *mutex);

struct mutex_wait {
    uint64_t began_ns;
    uint32_t weight; /* 0 if this wait is not sampled. */
    bool is_reported;
};

/* Around the real lock. */
struct mutex_wait mutex_begin_wait(const pthread_mutex_t *mutex);
void mutex_end_wait(const pthread_mutex_t *mutex, struct mutex_wait wait, bool acquired);

/* While the mutex is still held. If it returns true, call mutex_report_holder, best after the
 * unlock, so that the stack walk does not add to the waiting. That does not touch the mutex. */
bool mutex_let_go(const pthread_mutex_t *mutex);
void mutex_report_holder(const pthread_mutex_t *mutex);

void mutex_forget_parent(void);
