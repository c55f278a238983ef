/* Usage: many_things threads|stacks|blocks|seconds COUNT
 * Between two cues, has that many of one thing that a profiler must keep track of. */
#include "tests/bench/deep_stack.h"
#include "tests/stress/cues.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t barrier;

/* Long enough to be sampled, so that the signal's frame is on its stack too. */
static void work_briefly(void *unused) {
    (void)unused;
    allocate_and_free(16 << 20);
    spin_for(12 * MILLISECOND);
}

static void *live(void *unused) {
    call_deep(work_briefly, NULL);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void have_threads(long count) {
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (pthread_t thread; count--;)
        require(pthread_create(&thread, NULL, live, NULL) == 0, "pthread_create");
    pthread_barrier_wait(&barrier);
}

/* The two calls spell the number in binary. */
DISTINCT static void descend(long number, int digits) {
    if (!digits) {
        allocate_and_free(64);
    } else if (number % 2) {
        descend(number / 2, digits - 1);
        __asm__ volatile("nop");
    } else {
        descend(number / 2, digits - 1);
    }
}

static void have_stacks(long count) {
    while (count--)
        descend(count, 20);
}

static void have_blocks(long count) {
    static void *volatile block;
    while (count--) {
        block = malloc(64);
        require(block, "malloc");
    }
}

static void have_seconds(long count) {
    for (int64_t until_ns = wall_ns() + count * 1000 * MILLISECOND; wall_ns() < until_ns;)
        call_deep(work_briefly, NULL);
}

int main(int count, char **arguments) {
    require(count == 3, "usage");
    void (*have)(long count) = !strcmp(arguments[1], "threads")  ? have_threads
                               : !strcmp(arguments[1], "stacks") ? have_stacks
                               : !strcmp(arguments[1], "blocks") ? have_blocks
                                                                 : have_seconds;
    answer_and_wait(0);
    have(strtol(arguments[2], NULL, 10));
    answer_and_wait(0);
    return 0;
}
