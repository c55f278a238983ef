/* The least that a preloaded library can cost: hooks that only pass the call on. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static void *(*real_malloc)(size_t);
static void (*real_free)(void *);
static int (*real_lock)(pthread_mutex_t *), (*real_unlock)(pthread_mutex_t *);

__attribute__((constructor)) static void start(void) {
    real_malloc = dlsym(RTLD_NEXT, "malloc");
    real_free = dlsym(RTLD_NEXT, "free");
    real_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    real_unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
}

void *malloc(size_t size) {
    return real_malloc(size);
}

void free(void *block) {
    real_free(block);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return real_lock(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return real_unlock(mutex);
}
