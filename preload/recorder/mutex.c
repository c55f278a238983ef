#include "preload/recorder/mutex.h"

#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/stacks.h"

enum { BUCKET_BITS = 10, QUIET_LOCKS_BEFORE_TRUST = 4096 };

/* glibc's mutex kinds. */
enum { KIND_TYPE_BITS = 3, KIND_RECURSIVE = 1, KIND_ROBUST = 16, KIND_PRIORITY_CEILING = 64 };

/* Sampled waiters, by a hash of the mutex. A collision only costs a needless record. The top bit
 * says that one gave up: the holder still owes for its wait. */
#define SOMEONE_GAVE_UP (UINT32_C(1) << 31)
static _Atomic uint32_t waiters[1 << BUCKET_BITS];

THREAD_LOCAL int mutex_distrust = -1;
static THREAD_LOCAL unsigned quiet_locks;

static _Atomic uint32_t *waiters_of(const pthread_mutex_t *mutex) {
    return &waiters[(uintptr_t)mutex * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

bool mutex_wants_trylock(const pthread_mutex_t *mutex) {
    if (++quiet_locks >= QUIET_LOCKS_BEFORE_TRUST)
        mutex_distrust = 0;
    if (!atomic_load_explicit(&controls->mutex_fraction, memory_order_relaxed))
        return false;
    /* For these a trylock is not the same as a lock that does not wait: glibc's leaves a robust
     * mutex locked when it says ENOTRECOVERABLE. */
    return !(mutex->__data.__kind & (KIND_ROBUST | KIND_PRIORITY_CEILING));
}

static bool is_held_by_another(const pthread_mutex_t *mutex) {
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) &&
           (uint32_t)__atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) != thread_id();
}

struct mutex_wait mutex_begin_wait(const pthread_mutex_t *mutex) {
    uint32_t fraction = atomic_load_explicit(&controls->mutex_fraction, memory_order_relaxed);
    if (!fraction || !membership_slot() || !is_held_by_another(mutex))
        return (struct mutex_wait){0};
    quiet_locks = 0;
    mutex_distrust = -1;
    if (fraction > 1 && thread_random() % fraction)
        return (struct mutex_wait){0};

    struct wait_record record = {thread_event((uint64_t)mutex, 0), .weight = fraction};
    record.began_ns = record.event.time_ns;
    bool is_reported = emit(RECORD_WAIT_BEGIN, &record, sizeof record, 0);
    if (is_reported)
        atomic_fetch_add(waiters_of(mutex), 1);
    return (struct mutex_wait){record.began_ns, fraction, is_reported};
}

void mutex_end_wait(const pthread_mutex_t *mutex, struct mutex_wait wait, bool acquired) {
    if (!wait.weight)
        return;
    struct wait_record record = {thread_event((uint64_t)mutex, acquired ? 0 : EVENT_GAVE_UP),
                                 wait.began_ns, wait.weight};
    if (wait.is_reported) {
        if (!acquired)
            atomic_fetch_or(waiters_of(mutex), SOMEONE_GAVE_UP);
        atomic_fetch_sub(waiters_of(mutex), 1);
        if (emit(RECORD_WAIT_END, &record, sizeof record, 0))
            return;
        emit_loss(LOSS_MUTEX_RECORDS, 1);
    }
    emit_loss(LOSS_MUTEX_WAITS, wait.weight);
    emit_loss(LOSS_MUTEX_NS, wait.weight * (record.event.time_ns - wait.began_ns));
}

bool mutex_let_go(const pthread_mutex_t *mutex) {
    uint32_t count = atomic_load(waiters_of(mutex));
    bool stays_held =
        (mutex->__data.__kind & KIND_TYPE_BITS) == KIND_RECURSIVE && mutex->__data.__count > 1;
    if (!count || stays_held || !membership_slot())
        return false;
    if (count & SOMEONE_GAVE_UP)
        atomic_fetch_and(waiters_of(mutex), ~SOMEONE_GAVE_UP);
    struct event event = thread_event((uint64_t)mutex, 0);
    return emit(RECORD_LET_GO, &event, sizeof event, 0);
}

void mutex_report_holder(const pthread_mutex_t *mutex) {
    stacks_emit(&(struct sample){RECORD_HOLDER, .address = (uint64_t)mutex});
}

void mutex_forget_parent(void) {
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        if (atomic_load_explicit(&waiters[i], memory_order_relaxed))
            waiters[i] = 0;
}
