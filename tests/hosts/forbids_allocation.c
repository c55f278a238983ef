/* A real-time program replaces malloc with one that aborts once main has begun. It then does
 * all that a profiler acts on: libc needs no memory for that, and the profiler must not either. */
#include "signals.h"

#include <unistd.h>

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
extern void __libc_free(void *);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int is_forbidden;

static void check_allowed(void) {
    if (is_forbidden)
        abort();
}

void *malloc(size_t size) {
    check_allowed();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    check_allowed();
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    check_allowed();
    return __libc_realloc(block, size);
}

void free(void *block) {
    if (block)
        check_allowed();
    __libc_free(block);
}

static void *work(void *unused) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
        pthread_mutex_lock(&lock);
        compute();
        pthread_mutex_unlock(&lock);
        /* Not replaced above, so this reaches the profiler's hook and then libc's own heap. */
        __libc_free(aligned_alloc(64, 1 << 16));
    }
    return NULL;
}

static void *rest(void *unused) {
    return NULL;
}

int main(void) {
    join_thread(start_thread(rest, NULL)); /* libc keeps its stack and tables for the next. */
    is_forbidden = 1;
    pthread_t other = start_thread(work, NULL);
    pthread_setname_np(other, "worker");
    work(NULL);
    join_thread(other);
    change_mask(SIG_BLOCK, only(SIGURG));
    pid_t child = fork();
    work(NULL);
    if (child == 0)
        _exit(0);
    CHECK(wait_status(child) == 0);
    return write(STDOUT_FILENO, "ok\n", 3) != 3;
}
