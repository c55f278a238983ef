/* Prints, as JSON, what a pair of calls costs through the hooks and straight into libc, 30 frames
 * deep. The two alternate in one process, because the same loop varies widely between processes. */
#include "tests/bench/median.h"
#include "tests/programs/clocks.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 30, ROUNDS = 301, PAIRS = 200000, BLOCK_SIZE = 64 };

struct calls {
    void *(*allocate)(size_t);
    void (*release)(void *);
    int (*lock)(pthread_mutex_t *), (*unlock)(pthread_mutex_t *);
};

static struct calls calls_from(void *library) {
    return (struct calls){dlsym(library, "malloc"), dlsym(library, "free"),
                          dlsym(library, "pthread_mutex_lock"),
                          dlsym(library, "pthread_mutex_unlock")};
}

/* A copy of each loop for each side, so that neither spoils the other's branch prediction. */
#define LOOPS(side)                                               \
    DISTINCT static void allocate_##side(struct calls calls) {    \
        for (int i = 0; i < PAIRS; i++)                           \
            calls.release(calls.allocate(BLOCK_SIZE));            \
    }                                                             \
    DISTINCT static void lock_##side(struct calls calls) {        \
        static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; \
        for (int i = 0; i < PAIRS; i++) {                         \
            calls.lock(&mutex);                                   \
            calls.unlock(&mutex);                                 \
        }                                                         \
    }
LOOPS(hooked)
LOOPS(direct)

DISTINCT static double time_pair(void (*loop)(struct calls), struct calls calls, int depth) {
    if (depth)
        return time_pair(loop, calls, depth - 1);
    int64_t start_ns = wall_ns();
    loop(calls);
    return (double)(wall_ns() - start_ns) / PAIRS;
}

static void compare(const char *name, void (*hooked)(struct calls), void (*direct)(struct calls)) {
    struct calls through_hooks = calls_from(RTLD_DEFAULT);
    struct calls libc = calls_from(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD));
    double plain[ROUNDS], added[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        plain[round] = time_pair(direct, libc, DEPTH);
        added[round] = time_pair(hooked, through_hooks, DEPTH) - plain[round];
    }
    printf("\"%s\": {\"plain_ns\": %f, \"added_ns\": %f}", name, median(plain, ROUNDS),
           median(added, ROUNDS));
}

static void *do_nothing(void *unused) {
    return unused;
}

int main(void) {
    /* glibc leaves out the atomic instructions until a program has had a second thread. */
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    putchar('{');
    compare("malloc", allocate_hooked, allocate_direct);
    putchar(',');
    compare("lock", lock_hooked, lock_direct);
    puts("}");
    return 0;
}
