/* Mutexes. trylock needs no hook: it never waits, and whoever takes a mutex with it is charged at
 * the unlock like any other holder. */
#include "preload/recorder/stacks.h"
#include "preload/recorder/waits.h"
#include "shim/c11_result.h"
#include "shim/deadline.h"

static int real_lock(pthread_mutex_t *mutex, struct deadline deadline) {
    return CALL_BY_FORM(deadline, pthread_mutex_lock, pthread_mutex_timedlock,
                        pthread_mutex_clocklock, mutex);
}

static int lock_for_libunwind(pthread_mutex_t *mutex) {
    if (!stacks_libunwind_lock_is_orphaned())
        return next.pthread_mutex_lock(mutex);
    int error = pthread_mutex_trylock(mutex);
    return error == EBUSY ? 0 : error;
}

static SLOW_PATH int lock_watchfully(pthread_mutex_t *mutex, struct deadline deadline) {
    next_resolve();
    if (UNLIKELY(this_thread.in_libunwind) && deadline.form == DEADLINE_NONE)
        return lock_for_libunwind(mutex);
    if (!deadline_is_valid(deadline))
        return real_lock(mutex, deadline);
    int result = mutex_wants_trylock(mutex) ? pthread_mutex_trylock(mutex) : EBUSY;
    if (result != EBUSY)
        return result;
    if (!mutex_must_wait(mutex)) {
        thread_cell_note_call();
        return real_lock(mutex, deadline);
    }
    struct wait wait = wait_begin(WAIT_MUTEX, mutex);
    result = real_lock(mutex, deadline);
    wait_end(&wait, result == 0 || result == EOWNERDEAD);
    return result;
}

static SLOW_PATH int lock_slowly(pthread_mutex_t *mutex) {
    return lock_watchfully(mutex, NO_DEADLINE);
}

static inline int lock(pthread_mutex_t *mutex) {
    if (LIKELY(mutex_looks_free(mutex)))
        return next.pthread_mutex_lock(mutex);
    return lock_slowly(mutex);
}

static SLOW_PATH int unlock_watchfully(pthread_mutex_t *mutex) {
    bool owes = !mutex_stays_held(mutex) && mutex_let_go(mutex);
    int result = next.pthread_mutex_unlock(mutex);
    if (owes)
        mutex_report_holder(mutex);
    return result;
}

static inline int unlock(pthread_mutex_t *mutex) {
    if (UNLIKELY(mutex_may_have_waiters(mutex)))
        return unlock_watchfully(mutex);
    return next.pthread_mutex_unlock(mutex);
}

HOT_HOOK int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return lock(mutex);
}

HOOK int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time) {
    return lock_watchfully(mutex, TIMED(time));
}

HOOK int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *time) {
    return lock_watchfully(mutex, BY_CLOCK(clock, time));
}

HOT_HOOK int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return unlock(mutex);
}

HOOK int mtx_lock(mtx_t *mutex) {
    return c11_result(lock((pthread_mutex_t *)mutex));
}

HOOK int mtx_timedlock(mtx_t *mutex, const struct timespec *time) {
    return c11_result(lock_watchfully((pthread_mutex_t *)mutex, TIMED(time)));
}

HOOK int mtx_unlock(mtx_t *mutex) {
    return c11_result(unlock((pthread_mutex_t *)mutex));
}
