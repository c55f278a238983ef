// Usage: every_allocation ROUNDS SIZE [KEEP_EVERY]
// Allocates that many blocks through each call, in a function of its own, and frees all but every
// fourth. Prints the functions' names. With no jemalloc, mallocx is libprof's stand-in.
#include "tests/programs/clocks.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <new>

extern "C" {
[[gnu::weak]] void *mallocx(size_t, int);
[[gnu::weak]] void dallocx(void *, int);
[[gnu::weak]] void sdallocx(void *, size_t, int);
}

static size_t rounds, size;
static constexpr std::align_val_t wide{256};
static constexpr std::nothrow_t quiet{};
static void *volatile nothing;

static inline __attribute__((always_inline)) void *aligned_by_posix() {
    void *block = nullptr;
    return posix_memalign(&block, 64, size) ? nullptr : block;
}

#define CALLS(X)                                                                                 \
    X(malloc, malloc(size), free(block))                                                         \
    X(calloc, calloc(size / 4, 4), free(block))                                                  \
    X(realloc, realloc(nothing, size), nothing = realloc(block, 0); free(nothing);               \
      nothing = nullptr)                                                                         \
    X(reallocarray, reallocarray(nothing, size / 2, 2), free(block))                             \
    X(posix_memalign, aligned_by_posix(), free(block))                                           \
    X(aligned_alloc, aligned_alloc(256, size), free(block))                                      \
    X(memalign, memalign(512, size), free(block))                                                \
    X(valloc, valloc(size), free(block))                                                         \
    X(new_plain, operator new(size), operator delete(block))                                     \
    X(new_sized, operator new(size), operator delete(block, size))                               \
    X(new_array, operator new[](size), operator delete[](block))                                 \
    X(new_array_sized, operator new[](size), operator delete[](block, size))                     \
    X(new_nothrow, operator new(size, quiet), operator delete(block, quiet))                     \
    X(new_array_nothrow, operator new[](size, quiet), operator delete[](block, quiet))           \
    X(new_aligned, operator new(size, wide), operator delete(block, wide))                       \
    X(new_aligned_sized, operator new(size, wide), operator delete(block, size, wide))           \
    X(new_array_aligned, operator new[](size, wide), operator delete[](block, wide))             \
    X(new_array_aligned_sized, operator new[](size, wide), operator delete[](block, size, wide)) \
    X(new_aligned_nothrow, operator new(size, wide, quiet), operator delete(block, wide, quiet)) \
    X(new_array_aligned_nothrow, operator new[](size, wide, quiet),                              \
                                 operator delete[](block, wide, quiet))                          \
    X(mallocx, mallocx(size, 6), dallocx(block, 6))                                              \
    X(mallocx_sized, mallocx(size, 0), sdallocx(block, size, 0))

static size_t keep_every = 4;

#define DEFINE(name, allocate, release)                   \
    DISTINCT static void by_##name() {                    \
        for (size_t round = 0; round < rounds; round++) { \
            void *volatile block = allocate;              \
            if (!block)                                   \
                abort();                                  \
            if (round % keep_every) {                     \
                release;                                  \
            }                                             \
        }                                                 \
        puts("by_" #name);                                \
    }
CALLS(DEFINE)
DEFINE(pvalloc, pvalloc(size), free(block))

static const char *library_of(const char *symbol) {
    Dl_info found{};
    // Only the allocator defines this one, where the others are libprof's.
    dladdr(dlsym(RTLD_DEFAULT, symbol), &found);
    return found.dli_fname;
}

static int handler_calls;

DISTINCT static bool fails_as_it_should() {
    std::set_new_handler([] {
        handler_calls++;
        std::set_new_handler(nullptr);
    });
    volatile size_t huge = SIZE_MAX / 2 - 4096;
    try {
        nothing = operator new(huge);
        return false;
    } catch (const std::bad_alloc &) {
        return handler_calls == 1 && !operator new(huge, quiet);
    }
}

int main(int count, char **arguments) {
    if (count < 3)
        return 2;
    rounds = strtoul(arguments[1], nullptr, 10);
    size = strtoul(arguments[2], nullptr, 10);
    if (count > 3)
        keep_every = strtoul(arguments[3], nullptr, 10);
    const char *allocator = library_of("malloc_usable_size");
    // Debian's mimalloc aborts where it should throw.
    if (!strstr(allocator, "mimalloc") && !fails_as_it_should())
        return 3;
#define RUN(name, allocate, release) by_##name();
    CALLS(RUN)
    if (!strstr(allocator, "jemalloc")) // It has none, and cannot free libc's.
        by_pvalloc();
    return 0;
}
