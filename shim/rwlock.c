/* Read-write locks. Each lock begins with a try, which costs what a lock that need not wait does.
 */
#include "preload/recorder/waits.h"
#include "shim/deadline.h"

#include <errno.h>

static int real_lock(pthread_rwlock_t *lock, bool writes, struct deadline deadline) {
    if (writes)
        return CALL_BY_FORM(deadline, pthread_rwlock_wrlock, pthread_rwlock_timedwrlock,
                            pthread_rwlock_clockwrlock, lock);
    return CALL_BY_FORM(deadline, pthread_rwlock_rdlock, pthread_rwlock_timedrdlock,
                        pthread_rwlock_clockrdlock, lock);
}

static SLOW_PATH int wait_for(pthread_rwlock_t *lock, bool writes, struct deadline deadline) {
    struct wait wait = wait_begin(WAIT_RWLOCK, lock);
    int result = real_lock(lock, writes, deadline);
    wait_end(&wait, result == 0);
    return result;
}

static inline int take(pthread_rwlock_t *lock, bool writes, struct deadline deadline) {
    if (!deadline_is_valid(deadline))
        return real_lock(lock, writes, deadline);
    int result = writes ? pthread_rwlock_trywrlock(lock) : pthread_rwlock_tryrdlock(lock);
    return LIKELY(result != EBUSY) ? result : wait_for(lock, writes, deadline);
}

HOOK int pthread_rwlock_rdlock(pthread_rwlock_t *lock) {
    return take(lock, false, NO_DEADLINE);
}

HOOK int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time) {
    return take(lock, false, TIMED(time));
}

HOOK int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                    const struct timespec *time) {
    return take(lock, false, BY_CLOCK(clock, time));
}

HOOK int pthread_rwlock_wrlock(pthread_rwlock_t *lock) {
    return take(lock, true, NO_DEADLINE);
}

HOOK int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time) {
    return take(lock, true, TIMED(time));
}

HOOK int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                    const struct timespec *time) {
    return take(lock, true, BY_CLOCK(clock, time));
}

static SLOW_PATH int unlock_watchfully(pthread_rwlock_t *lock) {
    bool owes = mutex_let_go(lock);
    int result = NEXT(pthread_rwlock_unlock)(lock);
    if (owes)
        mutex_report_holder(lock);
    return result;
}

HOOK int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    if (UNLIKELY(atomic_load_explicit(mutex_waiters_of(lock), memory_order_relaxed)))
        return unlock_watchfully(lock);
    return NEXT(pthread_rwlock_unlock)(lock);
}
