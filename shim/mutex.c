/* Mutexes, and the condition waits that let go of one. trylock needs no hook: it never waits, and
 * whoever takes a mutex with it is charged at the unlock like any other holder. */
#include "preload/recorder/mutex.h"
#include "preload/recorder/stacks.h"
#include "shim/next.h"

#include <errno.h>

/* With a deadline, `clock` is TIMEDLOCK or the caller's. */
enum { TIMEDLOCK = -1 };

static int real_lock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline) {
    if (!deadline)
        return next.pthread_mutex_lock(mutex);
    return clock == TIMEDLOCK ? next.pthread_mutex_timedlock(mutex, deadline)
                              : next.pthread_mutex_clocklock(mutex, clock, deadline);
}

static int lock_for_libunwind(pthread_mutex_t *mutex) {
    if (!stacks_libunwind_lock_is_orphaned())
        return next.pthread_mutex_lock(mutex);
    int error = pthread_mutex_trylock(mutex);
    return error == EBUSY ? 0 : error;
}

static SLOW_PATH int lock_watchfully(pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *deadline) {
    next_resolve();
    if (UNLIKELY(this_thread.in_libunwind) && !deadline)
        return lock_for_libunwind(mutex);
    int result = mutex_wants_trylock(mutex) ? pthread_mutex_trylock(mutex) : EBUSY;
    if (result != EBUSY)
        return result;
    struct mutex_wait wait = mutex_begin_wait(mutex);
    result = real_lock(mutex, clock, deadline);
    mutex_end_wait(mutex, wait, result == 0 || result == EOWNERDEAD);
    return result;
}

HOOK int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (LIKELY(mutex_looks_free(mutex)))
        return next.pthread_mutex_lock(mutex);
    return lock_watchfully(mutex, TIMEDLOCK, NULL);
}

HOOK int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    return lock_watchfully(mutex, TIMEDLOCK, deadline);
}

HOOK int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *deadline) {
    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) /* An error, free mutex or not. */
        return NEXT(pthread_mutex_clocklock)(mutex, clock, deadline);
    return lock_watchfully(mutex, clock, deadline);
}

static bool owes_for_waiting(const pthread_mutex_t *mutex) {
    return !this_thread.in_libunwind && mutex_let_go(mutex);
}

static SLOW_PATH int unlock_watchfully(pthread_mutex_t *mutex) {
    bool owes = owes_for_waiting(mutex);
    int result = next.pthread_mutex_unlock(mutex);
    if (owes)
        mutex_report_holder(mutex);
    return result;
}

HOOK int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    if (UNLIKELY(mutex_may_have_waiters(mutex)))
        return unlock_watchfully(mutex);
    return next.pthread_mutex_unlock(mutex);
}

/* The unlock inside a condition wait passes no hook, and the wait may never return, so here the
 * stack is taken under the mutex. */
static void let_go_for_condition(const pthread_mutex_t *mutex) {
    if (mutex_may_have_waiters(mutex) && owes_for_waiting(mutex))
        mutex_report_holder(mutex);
}

HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    let_go_for_condition(mutex);
    return NEXT(pthread_cond_wait)(condition, mutex);
}

HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                const struct timespec *deadline) {
    let_go_for_condition(mutex);
    return NEXT(pthread_cond_timedwait)(condition, mutex, deadline);
}

HOOK int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *deadline) {
    let_go_for_condition(mutex);
    return NEXT(pthread_cond_clockwait)(condition, mutex, clock, deadline);
}
