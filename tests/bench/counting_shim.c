/* The least that sampling allocations can cost: malloc counts down, free looks in a filter, and a
 * sample records nothing. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum { GAP_BYTES = 512 << 10, FILTER_SIZE = 1 << 19 };

static void *(*real_malloc)(size_t);
static void (*real_free)(void *);
static __thread __attribute__((tls_model("initial-exec"))) size_t bytes_left;
static uint8_t filter[FILTER_SIZE];

__attribute__((constructor)) static void start(void) {
    real_malloc = dlsym(RTLD_NEXT, "malloc");
    real_free = dlsym(RTLD_NEXT, "free");
}

static __attribute__((noinline)) void *sample(size_t size) {
    bytes_left = GAP_BYTES;
    void *block = real_malloc(size);
    filter[(uintptr_t)block / 1024 % FILTER_SIZE] = 1;
    return block;
}

__attribute__((aligned(64))) void *malloc(size_t size) {
    if (__builtin_expect(__builtin_sub_overflow(bytes_left, size, &bytes_left), 0))
        return sample(size);
    return real_malloc(size);
}

__attribute__((aligned(64))) void free(void *block) {
    if (__builtin_expect(filter[(uintptr_t)block / 1024 % FILTER_SIZE], 0))
        filter[(uintptr_t)block / 1024 % FILTER_SIZE] = 0;
    real_free(block);
}
