#include "shim/next.h"

#include <stdbool.h>

static void first_free(void *block) {
    next_resolve();
    next.free(block);
}

static int first_unlock(pthread_mutex_t *mutex) {
    next_resolve();
    return next.pthread_mutex_unlock(mutex);
}

struct next_functions next = {.free = first_free, .pthread_mutex_unlock = first_unlock};

static void *find(const char *name, const char *version) {
    return version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
}

void next_resolve(void) {
    static bool is_done;
    if (is_done)
        return;
#define RESOLVE(name, version) next.name = find(#name, version);
    NEXT_FUNCTIONS(RESOLVE)
#undef RESOLVE
#define RESOLVE(name, role) next.name = find(#name, NULL);
    BLOCKING_CALLS(RESOLVE)
#undef RESOLVE
    is_done = true;
}
