/* A server's processes share a robust mutex, and one of them dies holding it. */
#include "host.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    long counter;
} * shared;

static long count(void) {
    long rounds = 0;
    for (; !has_used_ms(250); rounds++) {
        CHECK(!pthread_mutex_lock(&shared->lock));
        long before = shared->counter;
        churn();
        shared->counter = before + 1;
        CHECK(!pthread_mutex_unlock(&shared->lock));
    }
    return rounds;
}

int main(void) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    CHECK(shared != MAP_FAILED && !pthread_mutex_init(&shared->lock, &attributes));

    pid_t child = fork();
    long rounds = count();
    CHECK(!pthread_mutex_lock(&shared->lock));
    shared->counter -= rounds;
    CHECK(!pthread_mutex_unlock(&shared->lock));
    if (child == 0)
        _exit(0);
    CHECK(wait_status(child) == 0 && shared->counter == 0);

    if ((child = fork()) == 0)
        _exit(pthread_mutex_lock(&shared->lock));
    CHECK(wait_status(child) == 0 && pthread_mutex_lock(&shared->lock) == EOWNERDEAD);
    puts("ok");
    return 0;
}
