/* The C library's allocation calls. */
#include "shim/allocator.h"

/* For the calls that take one or two words and return the block. */
static SLOW_PATH void *sample(uintptr_t first, uintptr_t second, size_t size, const void *real,
                              const void *caller) {
    uint64_t rate = allocator_choose(size, caller);
    void *block = (*(allocator_function *const *)real)(first, second, 0, 0);
    heap_record(block, size, rate);
    return block;
}

HOT_HOOK void *malloc(size_t size) {
    if (heap_skips(size))
        return next.malloc(size);
    return sample(size, 0, size, &next.malloc, CALLER);
}

HOT_HOOK void *calloc(size_t count, size_t size) {
    size_t total;
    if (UNLIKELY(__builtin_mul_overflow(count, size, &total)))
        return NEXT(calloc)(count, size);
    if (heap_skips(total))
        return next.calloc(count, size);
    return sample(count, size, total, &next.calloc, CALLER);
}

HOOK void *aligned_alloc(size_t alignment, size_t size) {
    if (heap_skips(size))
        return next.aligned_alloc(alignment, size);
    return sample(alignment, size, size, &next.aligned_alloc, CALLER);
}

HOOK void *memalign(size_t alignment, size_t size) {
    if (heap_skips(size))
        return next.memalign(alignment, size);
    return sample(alignment, size, size, &next.memalign, CALLER);
}

HOOK void *valloc(size_t size) {
    if (heap_skips(size))
        return next.valloc(size);
    return sample(size, 0, size, &next.valloc, CALLER);
}

HOOK void *pvalloc(size_t size) {
    if (heap_skips(size))
        return next.pvalloc(size);
    return sample(size, 0, size, &next.pvalloc, CALLER);
}

static SLOW_PATH int sample_posix_memalign(void **block, size_t alignment, size_t size,
                                           const void *caller) {
    uint64_t rate = allocator_choose(size, caller);
    int error = next.posix_memalign(block, alignment, size);
    if (!error)
        heap_record(*block, size, rate);
    return error;
}

HOOK int posix_memalign(void **block, size_t alignment, size_t size) {
    if (heap_skips(size))
        return next.posix_memalign(block, alignment, size);
    return sample_posix_memalign(block, alignment, size, CALLER);
}

static SLOW_PATH void *sample_realloc(void *old, size_t size, const void *caller) {
    struct resize resize = allocator_begin_resize(old, size, caller);
    return allocator_end_resize(resize, old, next.realloc(old, size), size);
}

HOT_HOOK void *realloc(void *old, size_t size) {
    if (LIKELY(!block_may_be_tracked(old)) && heap_skips(size))
        return next.realloc(old, size);
    return sample_realloc(old, size, CALLER);
}

HOOK void *reallocarray(void *old, size_t count, size_t size) {
    const struct optional *real = optional(OPTIONAL_reallocarray);
    size_t total;
    if (!real->is_allocators || __builtin_mul_overflow(count, size, &total))
        return real->function((uintptr_t)old, count, size, 0);
    struct resize resize = allocator_begin_resize(old, total, CALLER);
    return allocator_end_resize(resize, old, real->function((uintptr_t)old, count, size, 0), total);
}

static SLOW_PATH void free_tracked(void *block) {
    heap_forget(block);
    next.free(block);
}

HOT_HOOK void free(void *block) {
    if (UNLIKELY(block_may_be_tracked(block)))
        free_tracked(block);
    else
        next.free(block);
}

HOOK void cfree(void *block) {
    allocator_release(OPTIONAL_cfree, block, 0, 0);
}

HOOK void free_sized(void *block, size_t size) {
    allocator_release(OPTIONAL_free_sized, block, size, 0);
}

HOOK void free_aligned_sized(void *block, size_t alignment, size_t size) {
    allocator_release(OPTIONAL_free_aligned_sized, block, alignment, size);
}
