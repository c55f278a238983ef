/* jemalloc's own calls. Some programs use them whenever the symbols exist, which these hooks make
 * true; so where there is no jemalloc, they work on top of malloc. */
#include "shim/allocator.h"

#include <string.h>

enum { FLAG_ALIGNMENT_BITS = 0x3f, FLAG_ZERO = 0x40 };

static void *mallocx_on_malloc(size_t size, int flags) {
    void *block = memalign((size_t)1 << (flags & FLAG_ALIGNMENT_BITS), size);
    return block && flags & FLAG_ZERO ? memset(block, 0, malloc_usable_size(block)) : block;
}

static void *rallocx_on_malloc(void *old, size_t size, int flags) {
    if (!(flags & (FLAG_ALIGNMENT_BITS | FLAG_ZERO)))
        return realloc(old, size);
    void *block = mallocx_on_malloc(size, flags);
    if (block) {
        size_t old_size = malloc_usable_size(old);
        memcpy(block, old, old_size < size ? old_size : size);
        free(old);
    }
    return block;
}

HOOK void *mallocx(size_t size, int flags) {
    allocator_function *real = optional(OPTIONAL_mallocx)->function;
    if (!real)
        return mallocx_on_malloc(size, flags);
    if (heap_skips(size))
        return real(size, flags, 0, 0);
    uint64_t rate = allocator_choose(size, CALLER);
    void *block = real(size, flags, 0, 0);
    heap_record(block, size, rate);
    return block;
}

HOOK void *rallocx(void *old, size_t size, int flags) {
    allocator_function *real = optional(OPTIONAL_rallocx)->function;
    if (!real)
        return rallocx_on_malloc(old, size, flags);
    struct resize resize = allocator_begin_resize(old, size, CALLER);
    return allocator_end_resize(resize, old, real((uintptr_t)old, size, flags, 0), size);
}

/* Resizes in place, and returns the size that the block has afterwards. */
HOOK size_t xallocx(void *block, size_t size, size_t extra, int flags) {
    allocator_function *real = optional(OPTIONAL_xallocx)->function;
    if (!real)
        return malloc_usable_size(block);
    size_t usable = (size_t)real((uintptr_t)block, size, extra, flags);
    if (usable >= size) {
        size_t used = usable - size < extra ? usable : size + extra;
        allocator_end_resize(allocator_begin_resize(block, used, CALLER), block, block, used);
    }
    return usable;
}

/* These two record nothing. A jemalloc that is loaded later must not be asked about a block that
 * came from the stand-ins. */
HOOK size_t sallocx(const void *block, int flags) {
    allocator_function *real = optional(OPTIONAL_sallocx)->function;
    return real ? (size_t)real((uintptr_t)block, flags, 0, 0) : malloc_usable_size((void *)block);
}

HOOK size_t nallocx(size_t size, int flags) {
    allocator_function *real = optional(OPTIONAL_nallocx)->function;
    return real ? (size_t)real(size, flags, 0, 0) : size;
}

HOOK void dallocx(void *block, int flags) {
    allocator_release(OPTIONAL_dallocx, block, flags, 0);
}

HOOK void sdallocx(void *block, size_t size, int flags) {
    allocator_release(OPTIONAL_sdallocx, block, size, flags);
}
