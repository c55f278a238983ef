#include "preload/recorder/thread_cell.h"

#include "preload/recorder/emit.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/thread.h"

#include <string.h>

THREAD_LOCAL struct thread_cell *thread_cell;

static _Atomic uint64_t taken[MOST_THREAD_CELLS / 64];
static THREAD_LOCAL size_t own_number; /* From 1. */

/* The lowest, so that few pages are touched. */
static size_t take_number(void) {
    for (size_t word = 0; word < COUNT_OF(taken); word++) {
        for (uint64_t bits = taken[word]; ~bits;) {
            int bit = __builtin_ctzll(~bits);
            if (atomic_compare_exchange_weak(&taken[word], &bits, bits | UINT64_C(1) << bit))
                return word * 64 + bit + 1;
        }
    }
    return 0;
}

static void report(enum record_type type, uint64_t cpu_ns) {
    struct thread_record record = {thread_event(own_number, 0), .cpu_ns = cpu_ns};
    memcpy(record.thread_name, thread_name(), THREAD_NAME_SIZE);
    emit(type, &record, sizeof record, 0);
}

void thread_cell_take(void) {
    struct slot *slot = membership_slot();
    if (!slot)
        return;
    if ((own_number = take_number()))
        thread_cell = &slot->cells[own_number - 1];
    report(RECORD_THREAD_START, 0);
}

void thread_cell_return(uint64_t cpu_ns) {
    struct thread_cell *cell = thread_cell;
    thread_cell = NULL;
    if (!membership_slot())
        return;
    report(RECORD_THREAD_END, cpu_ns);
    if (!cell)
        return;
    CELL_SET(cell, wait_kind, WAIT_NONE); /* It may have been cancelled in one. */
    CELL_SET(cell, sp, 0);
    CELL_SET(cell, scope, 0);
    CELL_SET(cell, frame, 0);
    taken[(own_number - 1) / 64] &= ~(UINT64_C(1) << (own_number - 1) % 64);
}

void thread_cell_forget_parent(void) {
    thread_cell = NULL;
    for (size_t word = 0; word < COUNT_OF(taken); word++)
        atomic_store_explicit(&taken[word], 0, memory_order_relaxed);
}
