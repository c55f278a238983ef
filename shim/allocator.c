#include "shim/allocator.h"

#include "preload/recorder/errands.h"
#include "preload/recorder/thread.h"

#include <errno.h>
#include <gnu/libc-version.h>

struct optional optionals[OPTIONAL_COUNT] = {
#define NAME(symbol) {.name = #symbol},
    OPTIONAL_FUNCTIONS(NAME)
#undef NAME
};
atomic_bool allocator_is_resolved;

static struct address_range allocator_library; /* Empty if the allocator is libc's. */

static struct address_range library_of(const void *function) {
    struct dl_find_object library;
    if (_dl_find_object((void *)function, &library))
        return (struct address_range){0};
    uint64_t start = (uint64_t)library.dlfo_map_start;
    return (struct address_range){start, (uint64_t)library.dlfo_map_end - start};
}

void allocator_resolve(void) {
    if (allocator_is_resolved)
        return;
    int saved_errno = errno;
    bool was_in_libprof = this_thread.in_libprof;
    this_thread.in_libprof = true;
    struct address_range library = library_of(NEXT(malloc));
    if (!range_holds(library, (uint64_t)gnu_get_libc_version()))
        allocator_library = library;
    for (struct optional *entry = optionals; entry < optionals + OPTIONAL_COUNT; entry++) {
        entry->function = dlsym(RTLD_NEXT, entry->name);
        entry->is_allocators = range_holds(allocator_library, (uint64_t)entry->function);
    }
    dlerror();
    this_thread.in_libprof = was_in_libprof;
    errno = saved_errno;
    allocator_is_resolved = true;
}

void allocator_identify(void) {
    this_thread.in_libprof = true;
    /* The executable, or a library that was preloaded first, may stand in front of the hooks. */
    const void *in_use = heap_sees_malloc() ? (void *)NEXT(malloc) : dlsym(RTLD_DEFAULT, "malloc");
    struct address_range module = library_of(in_use);
    struct host_allocator found = {ALLOCATOR_OTHER, in_use, .library = allocator_library};
    void *mallctl = dlsym(RTLD_DEFAULT, "mallctl");
    dlerror();
    if (range_holds(module, (uint64_t)gnu_get_libc_version())) {
        found.kind = ALLOCATOR_GLIBC;
    } else if (range_holds(module, (uint64_t)mallctl)) {
        found.kind = ALLOCATOR_JEMALLOC;
        found.mallctl = mallctl;
    }
    errands_start(&found);
    this_thread.in_libprof = false;
}

uint64_t allocator_choose(size_t size, const void *caller) {
    next_resolve();
    uint64_t rate = heap_choose(size);
    if (range_holds(allocator_library, (uint64_t)caller))
        return 0;
    errands_run();
    return rate;
}

struct resize allocator_begin_resize(void *old, size_t size, const void *caller) {
    return (struct resize){heap_skips(size) ? 0 : allocator_choose(size, caller),
                           block_may_be_tracked(old) && heap_forget_moving(old)};
}

void *allocator_end_resize(struct resize resize, void *old, void *block, size_t size) {
    /* With a size of 0, NULL means freed rather than failed. */
    if (!block && size && resize.was_tracked)
        heap_remember(old);
    heap_record(block, size, resize.rate);
    return block;
}
