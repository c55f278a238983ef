/* An allocator for linking into an executable. It never reuses memory. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER = 16 };

static _Alignas(HEADER) char pool[16 << 20];
static atomic_size_t used;

static void *take(size_t size) {
    char *block = pool + atomic_fetch_add(&used, (size / HEADER + 2) * HEADER);
    if (used > sizeof pool)
        abort();
    memcpy(block, &size, sizeof size);
    return block + HEADER;
}

void *malloc(size_t size) {
    return take(size);
}

void *calloc(size_t count, size_t size) {
    return take(count * size);
}

void *realloc(void *old, size_t size) {
    size_t old_size = old ? *(size_t *)((char *)old - HEADER) : 0;
    return old ? memcpy(take(size), old, old_size < size ? old_size : size) : take(size);
}

void free(void *block) {
    (void)block;
}
