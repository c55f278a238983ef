/* Reports waits for mutexes and rwlocks, and who lets go of one that others wait for. The collector
 * puts the two together. For the locks' hooks; never allocates or waits, and leaves errno alone. */
#pragma once

#include "preload/recorder/host_code.h"

#include <pthread.h>
#include <stdatomic.h>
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

/* Whether any profile wants to know of waits for locks. */
bool mutex_waits_are_wanted(void);

/* Whether the hook should begin with a trylock, to learn whether it is about to wait. */
bool mutex_wants_trylock(const pthread_mutex_t *mutex);

/* After that has failed, or in its place: goes by the lock word. */
bool mutex_must_wait(const pthread_mutex_t *mutex);

/* Whether an unlock would leave it locked. */
bool mutex_stays_held(const pthread_mutex_t *mutex);

struct mutex_wait {
    uint32_t weight; /* 0 if this wait is not sampled. */
    bool is_reported;
};

/* For waits.h. */
struct mutex_wait mutex_begin_wait(const void *lock, uint64_t began_ns);
void mutex_end_wait(const void *lock, struct mutex_wait wait, uint64_t began_ns, bool acquired);

/* Sampled waiters, by a hash of the lock. A collision only costs a needless record. */
enum { MUTEX_BUCKET_BITS = 10 };
extern INTERNAL _Atomic uint32_t mutex_waiters[1 << MUTEX_BUCKET_BITS];

static inline _Atomic uint32_t *mutex_waiters_of(const void *lock) {
    return &mutex_waiters[(uintptr_t)lock * HASH_FACTOR >> (64 - MUTEX_BUCKET_BITS)];
}

/* While the lock is still held. If it returns true, call mutex_report_holder, best after the
 * unlock, so that the stack walk does not add to the waiting. That does not touch the lock. */
bool mutex_let_go(const void *lock);
void mutex_report_holder(const void *lock);

void mutex_forget_parent(void);
