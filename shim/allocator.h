/* What the allocation hooks share. For those hooks; allocator_resolve and allocator_identify are
 * for start-up. */
#pragma once

#include "preload/recorder/heap.h"
#include "shim/next.h"

#define CALLER __builtin_return_address(0)

/* Functions that a host may lack. Each is called as taking four words, which every supported ABI
 * allows of a function that takes fewer. */
#define OPTIONAL_FUNCTIONS(X)              \
    X(_Znwm)                               \
    X(_Znam)                               \
    X(_ZnwmRKSt9nothrow_t)                 \
    X(_ZnamRKSt9nothrow_t)                 \
    X(_ZnwmSt11align_val_t)                \
    X(_ZnamSt11align_val_t)                \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t)  \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)  \
    X(_ZdlPv)                              \
    X(_ZdaPv)                              \
    X(_ZdlPvm)                             \
    X(_ZdaPvm)                             \
    X(_ZdlPvRKSt9nothrow_t)                \
    X(_ZdaPvRKSt9nothrow_t)                \
    X(_ZdlPvSt11align_val_t)               \
    X(_ZdaPvSt11align_val_t)               \
    X(_ZdlPvmSt11align_val_t)              \
    X(_ZdaPvmSt11align_val_t)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    X(reallocarray)                        \
    X(cfree)                               \
    X(free_sized)                          \
    X(free_aligned_sized)                  \
    X(mallocx)                             \
    X(rallocx)                             \
    X(xallocx)                             \
    X(sallocx)                             \
    X(nallocx)                             \
    X(dallocx)                             \
    X(sdallocx)

enum optional_function {
#define DECLARE(name) OPTIONAL_##name,
    OPTIONAL_FUNCTIONS(DECLARE)
#undef DECLARE
        OPTIONAL_COUNT
};

typedef void *allocator_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct optional {
    const char *name;
    allocator_function *function; /* NULL if the host has none. */
    bool is_allocators;           /* If not, it calls malloc and is counted there. */
};

extern INTERNAL struct optional optionals[OPTIONAL_COUNT];
extern INTERNAL atomic_bool allocator_is_resolved;

/* A failed look-up allocates, so this waits until libc is ready or one of the hooks is called. */
void allocator_resolve(void);

/* Finds out whose malloc the program uses, for `info` and `gc`. Allocates. */
void allocator_identify(void);

static inline const struct optional *optional(enum optional_function which) {
    if (UNLIKELY(!atomic_load_explicit(&allocator_is_resolved, memory_order_acquire)))
        allocator_resolve();
    return &optionals[which];
}

/* heap_choose, but 0 when the allocator calls itself: the outer call has counted those bytes.
 * Every slow path comes here before the real call, which makes it the safe point for errands. */
uint64_t allocator_choose(size_t size, const void *caller);

/* The two halves of every kind of realloc, around the real one. */
struct resize {
    uint64_t rate;
    bool was_tracked;
};

struct resize allocator_begin_resize(void *old, size_t size, const void *caller);
void *allocator_end_resize(struct resize resize, void *old, void *block, size_t size);

/* Every kind of free that a host may lack; if it does, the block came from malloc. */
static inline void allocator_release(enum optional_function which, void *block, uintptr_t second,
                                     uintptr_t third) {
    allocator_function *release = optional(which)->function;
    if (UNLIKELY(block_may_be_tracked(block)))
        heap_forget(block);
    if (release)
        release((uintptr_t)block, second, third, 0);
    else
        free(block);
}
