/* Nearly all of its time, memory and waiting belongs to one marked line each. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

static inline __attribute__((always_inline)) uint64_t square(uint64_t value) {
    for (int i = 0; i < 1000; i++)
        __asm__ volatile(".rept 64\nimul %0, %0\n.endr" : "+r"(value)); /* CPU LINE */
    return value;
}

/* Reading the clock is a system call, which must not be worth a sample. */
DISTINCT static void compute(void) {
    while (thread_cpu_ns() < 400 * MILLISECOND)
        for (int i = 0; i < 100; i++)
            square(UINT64_MAX); /* CALL LINE */
}

DISTINCT static void allocate(void) {
    block = malloc(64 << 20); /* HEAP LINE */
    block = NULL;
}

static void *wait_for_guard(void *unused) {
    pthread_mutex_lock(&guard);
    pthread_mutex_unlock(&guard);
    return unused;
}

DISTINCT static void hold(void) {
    pthread_t waiter;
    pthread_mutex_lock(&guard);
    pthread_create(&waiter, NULL, wait_for_guard, NULL);
    while (__atomic_load_n(&guard.__data.__lock, __ATOMIC_RELAXED) < 2)
        sleep_ms(1);
    sleep_ms(50);
    pthread_mutex_unlock(&guard); /* MUTEX LINE */
    pthread_join(waiter, NULL);
}

int main(void) {
    compute();
    allocate();
    hold();
    return 0;
}
