#include "preload/recorder/waits.h"

#include "preload/recorder/emit.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/stacks.h"

/* The clock is read even while waits are not wanted, since they may be by the time this one ends.
 */
struct wait wait_begin_noted(enum wait_kind kind, const void *object) {
    struct wait wait = {kind, object, monotonic_ns(), {0}};
    struct thread_cell *cell = thread_cell;
    if (cell) {
        CELL_SET(cell, awaited, (uint64_t)object);
        CELL_SET(cell, wait_began_ns, wait.began_ns);
        atomic_store_explicit(&cell->wait_kind, kind, memory_order_release);
    }
    if (kind == WAIT_MUTEX || kind == WAIT_RWLOCK)
        wait.contention = mutex_begin_wait(object, wait.began_ns);
    return wait;
}

static void sample_wait(const struct wait *wait, uint64_t rate_ns) {
    uint64_t waited_ns = monotonic_ns() - wait->began_ns;
    if (waited_ns < rate_ns && thread_random() % rate_ns >= waited_ns)
        return;
    /* A host that uses libunwind itself may now hold a lock that the walk would wait for. */
    if (!stacks_is_in_libunwind(wait->object) &&
        stacks_emit(&(struct sample){RECORD_BLOCK, (uint64_t)wait->object, waited_ns, rate_ns,
                                     .flags = wait->kind << EVENT_WAIT_KIND_SHIFT}))
        return;
    emit_loss(LOSS_BLOCK_SAMPLES, 1);
    emit_loss(LOSS_BLOCK_NS, waited_ns < rate_ns ? rate_ns : waited_ns);
}

/* The cell is cleared last, so that the collector finds a wait there or in the ring. */
void wait_end(const struct wait *wait, bool succeeded) {
    mutex_end_wait(wait->object, wait->contention, wait->began_ns, succeeded);
    uint64_t rate_ns = atomic_load_explicit(&controls->block_rate_ns, memory_order_relaxed);
    if (rate_ns && !this_thread.in_libprof && membership_slot())
        sample_wait(wait, rate_ns);
    wait_cancel();
}

void wait_cancel(void) {
    struct thread_cell *cell = thread_cell;
    if (cell)
        atomic_store_explicit(&cell->wait_kind, WAIT_NONE, memory_order_release);
}
