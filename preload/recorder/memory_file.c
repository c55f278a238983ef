#include "preload/recorder/memory_file.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static struct rlimit file_size_limits(void) {
    struct rlimit limits = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limits);
    return limits;
}

uint64_t memory_file_size_limit(void) {
    return file_size_limits().rlim_max;
}

static bool fill(int fd, const char *contents, size_t size) {
    if (!contents)
        return ftruncate(fd, (off_t)size) == 0;
    for (ssize_t written; size; size -= written, contents += written)
        if ((written = write(fd, contents, size)) <= 0)
            return false;
    return true;
}

int memory_file_create(const char *name, const void *contents, size_t size) {
    struct rlimit limits = file_size_limits();
    bool must_raise = size > limits.rlim_cur;
    if (size > limits.rlim_max ||
        (must_raise && setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, limits.rlim_max}))) {
        errno = EFBIG;
        return -1;
    }
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && !fill(fd, contents, size)) {
        close(fd);
        fd = -1;
    }
    if (must_raise)
        setrlimit(RLIMIT_FSIZE, &limits);
    return fd;
}
