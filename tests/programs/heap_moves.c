/* Usage: heap_moves ROUNDS
 * Blocks that change size, fail to, or are freed by another thread than made them. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((weak)) void *mallocx(size_t, int);
__attribute__((weak)) void *rallocx(void *, size_t, int);
__attribute__((weak)) size_t xallocx(void *, size_t, size_t, int);
__attribute__((weak)) size_t sallocx(const void *, int);
__attribute__((weak)) size_t nallocx(size_t, int);

enum { THREADS = 3, SHELVES = 64 };

static long rounds;
static void *volatile kept;
static void *_Atomic shelves[SHELVES];

DISTINCT static void *make(size_t size) {
    return malloc(size);
}

DISTINCT static void *grow(void *block, size_t size) {
    return realloc(block, size);
}

DISTINCT static void grow_and_keep(void) {
    kept = grow(grow(make(100), 5000), 300000);
}

DISTINCT static void fail_to_grow(void) {
    void *block = make(777);
    if (grow(block, SIZE_MAX / 2))
        abort();
    kept = block;
}

DISTINCT static void fail_to_grow_then_free(void) {
    fail_to_grow();
    free(kept);
}

DISTINCT static void move_with_flags(void) {
    kept = rallocx(mallocx(64, 0), 9000, 0);
    if (nallocx(9000, 0) < 9000 || sallocx(kept, 0) < 9000)
        abort();
}

DISTINCT static void resize_in_place(void) {
    kept = mallocx(1000, 0);
    if (xallocx(kept, 1008, 0, 0) < 1008)
        abort();
}

DISTINCT static void make_empty(void) {
    kept = malloc(0);
}

/* Each thread frees, or grows and frees, what some other has left. */
DISTINCT static void *trade(void *seed_pointer) {
    unsigned seed = (uintptr_t)seed_pointer;
    for (long round = 0; round < rounds; round++) {
        void *found = atomic_exchange(&shelves[rand_r(&seed) % SHELVES], make(48));
        free(round % 2 ? grow(found, 2000) : found);
    }
    return NULL;
}

int main(int count, char **arguments) {
    if (count != 2)
        return 2;
    rounds = strtol(arguments[1], NULL, 10);
    grow_and_keep();
    fail_to_grow();
    fail_to_grow_then_free();
    move_with_flags();
    if (getenv("WITH_XALLOCX"))
        resize_in_place();
    make_empty();
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, trade, (void *)i);
    for (long i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
