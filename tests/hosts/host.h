/* Work to be found in a profile, and a way to fail. */
#pragma once

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

static __attribute__((noinline, unused)) void churn(void) {
    for (int size = 64; size < 20000; size += 100) {
        char *volatile block = (char *)malloc(size);
        memset(block, 1, size);
        free(block);
    }
}

/* Calls nothing, so it may run where malloc may not. */
static __attribute__((noinline, unused)) void compute(void) {
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

/* Of the whole process's CPU time. */
static inline int has_used_ms(int milliseconds) {
    return clock() >= milliseconds * (CLOCKS_PER_SEC / 1000);
}

static inline void churn_for_ms(int milliseconds) {
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        churn();
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, routine, argument));
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    CHECK(!pthread_join(thread, &result));
    return result;
}

static inline int wait_status(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, __WALL) == child);
    return status;
}
