#include "preload/collector/base/budget.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

#define AMPLE_MEMORY_BYTES ((size_t)2 << 30)

/* Two to write a file and two to admit a host, which may happen at once. */
enum { RESERVED_DESCRIPTORS = 4 };

static size_t memory_bytes = SIZE_MAX;

static rlim_t limit_of(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_max;
}

void budget_start(void) {
    const int resources[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU};
    for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
        setrlimit(resources[i], &(struct rlimit){limit_of(resources[i]), limit_of(resources[i])});
    rlim_t addresses = limit_of(RLIMIT_AS), data = limit_of(RLIMIT_DATA);
    memory_bytes = addresses < data ? addresses : data;
}

/* A new descriptor gets the lowest free number, so the number says how many are in use. */
int budget_keep_descriptor(int fd, enum descriptor_use use) {
    if (fd < 0)
        return fd;
    rlim_t limit = limit_of(RLIMIT_NOFILE), in_use = fd;
    if (in_use + RESERVED_DESCRIPTORS < limit && (use == DESCRIPTOR_NEEDED || in_use < limit / 2))
        return fd;
    close(fd);
    errno = EMFILE;
    return -1;
}

size_t budget_memory_bytes(void) {
    return memory_bytes;
}

bool budget_memory_is_short(void) {
    return budget_memory_bytes() < AMPLE_MEMORY_BYTES;
}

size_t budget_file_bytes(void) {
    return limit_of(RLIMIT_FSIZE);
}

int budget_start_thread(void *(*routine)(void *), void *argument, size_t stack_bytes,
                        pthread_t *thread) {
    size_t most_bytes = budget_memory_bytes() / 16;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes < most_bytes ? stack_bytes : most_bytes);
    int error = pthread_create(thread, &attributes, routine, argument);
    pthread_attr_destroy(&attributes);
    return error;
}
