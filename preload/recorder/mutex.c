#include "preload/recorder/mutex.h"

#include "preload/recorder/emit.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/stacks.h"

#include <sys/single_threaded.h>

enum { QUIET_LOCKS_BEFORE_TRUST = 4096 };

/* glibc's mutex kinds. */
enum { KIND_TYPE_BITS = 3, KIND_RECURSIVE = 1, KIND_ROBUST = 16, KIND_PRIORITY_CEILING = 64 };

/* In a count of waiters: the holder still owes for that one's wait. */
#define SOMEONE_GAVE_UP (UINT32_C(1) << 31)

_Atomic uint32_t mutex_waiters[1 << MUTEX_BUCKET_BITS];

THREAD_LOCAL int mutex_distrust = -1;
static THREAD_LOCAL unsigned quiet_locks;

bool mutex_waits_are_wanted(void) {
    return atomic_load_explicit(&controls->mutex_fraction, memory_order_relaxed) ||
           atomic_load_explicit(&controls->block_rate_ns, memory_order_relaxed);
}

bool mutex_wants_trylock(const pthread_mutex_t *mutex) {
    if (++quiet_locks >= QUIET_LOCKS_BEFORE_TRUST)
        mutex_distrust = 0;
    /* For these a trylock is not the same as a lock that does not wait: glibc's leaves a robust
     * mutex locked when it says ENOTRECOVERABLE. */
    return mutex_waits_are_wanted() &&
           !(mutex->__data.__kind & (KIND_ROBUST | KIND_PRIORITY_CEILING));
}

bool mutex_must_wait(const pthread_mutex_t *mutex) {
    if (!__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) || !membership_slot() ||
        (uint32_t)__atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == thread_id())
        return false;
    quiet_locks = 0;
    mutex_distrust = -1;
    return true;
}

bool mutex_stays_held(const pthread_mutex_t *mutex) {
    return (mutex->__data.__kind & KIND_TYPE_BITS) == KIND_RECURSIVE && mutex->__data.__count > 1;
}

struct mutex_wait mutex_begin_wait(const void *lock, uint64_t began_ns) {
    uint32_t fraction = atomic_load_explicit(&controls->mutex_fraction, memory_order_relaxed);
    if (!fraction || !membership_slot() || (fraction > 1 && thread_random() % fraction))
        return (struct mutex_wait){0};
    struct wait_record record = {{began_ns, (uint64_t)lock, thread_id(), 0}, began_ns, fraction};
    bool is_reported = emit(RECORD_WAIT_BEGIN, &record, sizeof record, 0);
    if (is_reported)
        atomic_fetch_add(mutex_waiters_of(lock), 1);
    return (struct mutex_wait){fraction, is_reported};
}

void mutex_end_wait(const void *lock, struct mutex_wait wait, uint64_t began_ns, bool acquired) {
    if (!wait.weight)
        return;
    struct wait_record record = {thread_event((uint64_t)lock, acquired ? 0 : EVENT_GAVE_UP),
                                 began_ns, wait.weight};
    if (wait.is_reported) {
        if (!acquired)
            atomic_fetch_or(mutex_waiters_of(lock), SOMEONE_GAVE_UP);
        atomic_fetch_sub(mutex_waiters_of(lock), 1);
        if (emit(RECORD_WAIT_END, &record, sizeof record, 0))
            return;
        emit_loss(LOSS_MUTEX_RECORDS, 1);
    }
    emit_loss(LOSS_MUTEX_WAITS, wait.weight);
    emit_loss(LOSS_MUTEX_NS, wait.weight * (record.event.time_ns - began_ns));
}

bool mutex_let_go(const void *lock) {
    uint32_t count = atomic_load(mutex_waiters_of(lock));
    if (!count || this_thread.in_libunwind || !membership_slot())
        return false;
    if (count & SOMEONE_GAVE_UP)
        atomic_fetch_and(mutex_waiters_of(lock), ~SOMEONE_GAVE_UP);
    struct event event = thread_event((uint64_t)lock, 0);
    return emit(RECORD_LET_GO, &event, sizeof event, 0);
}

void mutex_report_holder(const void *lock) {
    stacks_emit(&(struct sample){RECORD_HOLDER, .address = (uint64_t)lock});
}

void mutex_forget_parent(void) {
    for (size_t i = 0; i < COUNT_OF(mutex_waiters) && !__libc_single_threaded; i++)
        if (atomic_load_explicit(&mutex_waiters[i], memory_order_relaxed))
            mutex_waiters[i] = 0;
}
