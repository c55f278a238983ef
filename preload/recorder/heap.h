/* Poisson sampling of allocations by bytes. For the allocator's hooks; never allocates, and leaves
 * errno alone. A hook goes:
 *
 *     if (heap_skips(size))
 *         return real(size);
 *     uint64_t rate = heap_choose(size);
 *     block = real(size);
 *     heap_record(block, size, rate);
 */
#pragma once

#include "preload/recorder/membership.h"
#include "preload/recorder/tracked_blocks.h"

/* controls->heap_floor, plus the bytes left until this thread's next sample. */
extern INTERNAL THREAD_LOCAL uint64_t heap_budget;

/* The fast path. False, with nothing counted, also at a thread's first call and after a change of
 * rate, which raises the floor above every budget. */
static inline bool heap_skips(size_t size) {
    uint64_t left;
    if (UNLIKELY(__builtin_sub_overflow(heap_budget, size, &left)) ||
        UNLIKELY(!cpu_word_is_below(&controls->heap_floor, left)))
        return false;
    heap_budget = left;
    return true;
}

/* Returns the rate at which this allocation is sampled, or 0 if it is not after all. */
uint64_t heap_choose(size_t size);

/* Does nothing if `block` or `rate` is 0. */
void heap_record(const void *block, size_t size, uint64_t rate);

/* Before the real free, after which another thread may be given the same address. */
void heap_forget(const void *block);

/* The same before a realloc. Returns whether heap_remember is needed should that fail. */
bool heap_forget_moving(const void *block);
void heap_remember(const void *block);

/* Start-up only: calls malloc, to find out whether the executable has replaced it. */
bool heap_sees_malloc(void);

void heap_forget_parent(void);
