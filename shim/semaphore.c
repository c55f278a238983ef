/* Semaphores and barriers. */
#include "preload/recorder/waits.h"
#include "shim/deadline.h"

#include <errno.h>

static bool take_at_once(sem_t *semaphore, struct deadline deadline) {
    if (!deadline_is_valid(deadline))
        return false;
    if (deadline.form != DEADLINE_BY_CLOCK) /* As libc's do, even when they need not wait. */
        pthread_testcancel();
    int saved_errno = errno;
    bool is_taken = sem_trywait(semaphore) == 0;
    errno = saved_errno;
    return is_taken;
}

static int take(sem_t *semaphore, struct deadline deadline) {
    if (take_at_once(semaphore, deadline))
        return 0;
    struct wait wait = wait_begin(WAIT_SEMAPHORE, semaphore);
    int result = CALL_BY_FORM(deadline, sem_wait, sem_timedwait, sem_clockwait, semaphore);
    wait_end(&wait, result == 0);
    return result;
}

HOOK int sem_wait(sem_t *semaphore) {
    return take(semaphore, NO_DEADLINE);
}

HOOK int sem_timedwait(sem_t *semaphore, const struct timespec *time) {
    return take(semaphore, TIMED(time));
}

HOOK int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time) {
    return take(semaphore, BY_CLOCK(clock, time));
}

HOOK int pthread_barrier_wait(pthread_barrier_t *barrier) {
    struct wait wait = wait_begin(WAIT_BARRIER, barrier);
    int result = NEXT(pthread_barrier_wait)(barrier);
    if (result == PTHREAD_BARRIER_SERIAL_THREAD) /* In glibc that is the last to arrive. */
        wait_cancel();
    else
        wait_end(&wait, true);
    return result;
}
