/* Waits for condition variables. */
#include "preload/recorder/waits.h"
#include "shim/c11_result.h"
#include "shim/deadline.h"

static int await(pthread_cond_t *condition, pthread_mutex_t *mutex, struct deadline deadline) {
    /* The unlock inside passes no hook, and the wait may never return, so here the holder's stack
     * is taken under the mutex. */
    if (mutex_may_have_waiters(mutex) && !mutex_stays_held(mutex) && mutex_let_go(mutex))
        mutex_report_holder(mutex);
    struct wait wait = wait_begin(WAIT_CONDITION, condition);
    int result = CALL_BY_FORM(deadline, pthread_cond_wait, pthread_cond_timedwait,
                              pthread_cond_clockwait, condition, mutex);
    wait_end(&wait, result == 0);
    return result;
}

HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    return await(condition, mutex, NO_DEADLINE);
}

HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                const struct timespec *time) {
    return await(condition, mutex, TIMED(time));
}

/* Any other reference is to the older, incompatible condition variables. */
HOOK_ONLY_VERSION(pthread_cond_wait, "GLIBC_2.3.2");
HOOK_ONLY_VERSION(pthread_cond_timedwait, "GLIBC_2.3.2");

HOOK int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *time) {
    return await(condition, mutex, BY_CLOCK(clock, time));
}

HOOK int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return c11_result(await((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, NO_DEADLINE));
}

HOOK int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *time) {
    return c11_result(await((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, TIMED(time)));
}
