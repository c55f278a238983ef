#include "preload/recorder/heap.h"

#include "preload/control/quantity.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/stacks.h"
#include "preload/unwind/cpu.h"

#include <stdlib.h>
#include <string.h>

/* Large blocks are all sampled, so a burst can fill the ring at any rate. Waiting a little for the
 * collector to get a CPU keeps such a site under its own name. */
#define EXACT_PATIENCE_NS SECOND_NS
#define SAMPLED_PATIENCE_NS (100 * MILLISECOND_NS)

#define LONGEST_GAP (HEAP_FLOOR_STEP - 1)

/* Below every floor, but not 0: a branch that has never been taken costs nothing, so the fast
 * path's test for overflow is left for absurd sizes. */
#define NO_BUDGET (HEAP_FLOOR_OUTSIDE - 1)

THREAD_LOCAL uint64_t heap_budget = NO_BUDGET;

static THREAD_LOCAL struct {
    bool has_drawn;
    uint64_t floor, rate; /* As they were when the budget was drawn. */
} self;

/* A host links only libc, which has no log. Good to seven digits. */
static double natural_log(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int exponent = (int)(bits >> 52) - 1023;
    bits = bits % (UINT64_C(1) << 52) | UINT64_C(1023) << 52;
    memcpy(&x, &bits, sizeof x);
    double z = (x - 1) / (x + 1), series = 0;
    for (int odd = 13; odd > 0; odd -= 2)
        series = series * z * z + 1.0 / odd;
    return exponent * 0.6931471805599453 + 2 * z * series;
}

static uint64_t draw_gap(uint64_t rate) {
    double uniform = (double)((thread_random() >> 11) + 1) * 0x1p-53;
    double gap = -natural_log(uniform) * (double)rate;
    return gap < (double)LONGEST_GAP ? (uint64_t)gap + 1 : LONGEST_GAP;
}

static void draw_budget(void) {
    if (self.rate <= 1) {
        heap_budget = self.floor + (self.rate ? 0 : LONGEST_GAP);
        return;
    }
    uint32_t saved = cpu_borrow_floating_point();
    heap_budget = self.floor + draw_gap(self.rate);
    cpu_return_floating_point(saved);
}

uint64_t heap_choose(size_t size) {
    uint64_t floor = atomic_load_explicit(&controls->heap_floor, memory_order_acquire);
    if (!self.has_drawn || self.floor != floor) {
        /* Exponential gaps have no memory, so starting a new one here is fair to every byte. */
        self.has_drawn = true;
        self.floor = floor;
        self.rate = atomic_load_explicit(&controls->heap_rate, memory_order_relaxed);
        draw_budget();
        if (heap_skips(size))
            return 0;
    }
    draw_budget();
    return this_thread.in_libprof ? 0 : self.rate;
}

static uint64_t patience_ns(void) {
    return controls->heap_rate == 1 ? EXACT_PATIENCE_NS : SAMPLED_PATIENCE_NS;
}

static void count_as_lost(size_t size, uint64_t rate) {
    uint32_t saved = cpu_borrow_floating_point();
    double objects = allocation_weight(size, rate);
    emit_loss(LOSS_HEAP_SAMPLES, 1);
    emit_loss(LOSS_HEAP_OBJECTS, (uint64_t)(objects + 0.5));
    emit_loss(LOSS_HEAP_BYTES, (uint64_t)(objects * (double)size + 0.5));
    cpu_return_floating_point(saved);
}

void heap_record(const void *block, size_t size, uint64_t rate) {
    if (!block || !rate || !membership_slot())
        return;
    this_thread.in_libprof = true;
    struct sample sample = {.type = RECORD_ALLOCATION,
                            .address = (uint64_t)block,
                            .amount = size,
                            .rate = rate,
                            .flags = tracked_blocks_add(block) ? 0 : EVENT_UNTRACKED,
                            .patience_ns = patience_ns()};
    if (!stacks_emit(&sample)) {
        tracked_blocks_remove(block);
        count_as_lost(size, rate);
    }
    this_thread.in_libprof = false;
}

static bool emit_block_event(enum record_type type, const void *block, uint32_t flags) {
    if (!membership_slot())
        return false;
    struct event event = thread_event((uint64_t)block, flags);
    return emit(type, &event, sizeof event, patience_ns());
}

static bool forget(const void *block, uint32_t flags) {
    if (!tracked_blocks_remove(block))
        return false;
    if (emit_block_event(RECORD_FREE, block, flags))
        return true;
    emit_loss(LOSS_FREES, 1);
    return false;
}

void heap_forget(const void *block) {
    forget(block, 0);
}

bool heap_forget_moving(const void *block) {
    return forget(block, EVENT_MOVING);
}

void heap_remember(const void *block) {
    if (tracked_blocks_add(block))
        emit_block_event(RECORD_UNFREE, block, 0);
}

bool heap_sees_malloc(void) {
    heap_budget = NO_BUDGET;
    void *volatile block = malloc(1);
    free(block);
    return heap_budget != NO_BUDGET;
}

/* Or every worker of a server would sample the same allocation first. */
void heap_forget_parent(void) {
    self.has_drawn = false;
    heap_budget = NO_BUDGET;
}
