#include "preload/recorder/allocator_calls.h"

#include "preload/channel/statm.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/seccomp_filters.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <malloc.h>
#include <sys/mman.h>

enum {
    GLIBC_MEASURE = 1,
    GLIBC_PURGE = 2,
    JEMALLOC_MEASURE = 4,
    JEMALLOC_PURGE = 8,
    JEMALLOC_ANY = JEMALLOC_MEASURE | JEMALLOC_PURGE,
    ANY = GLIBC_MEASURE | GLIBC_PURGE | JEMALLOC_ANY,
    JEMALLOC_MAP_FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
};

/* The allocator makes these itself, not through kernel_call. */
static const struct {
    unsigned made_by;
    long number, arguments[6];
} system_calls[] = {
    {ANY, SYS_futex, {0, FUTEX_WAIT_PRIVATE}},
    {ANY, SYS_futex, {0, FUTEX_WAKE_PRIVATE}},
    {GLIBC_PURGE, SYS_brk, {0}},
    {GLIBC_PURGE | JEMALLOC_PURGE, SYS_madvise, {0, PAGE_BYTES, MADV_DONTNEED}},
    {JEMALLOC_ANY, SYS_mmap, {0, PAGE_BYTES, PROT_READ | PROT_WRITE, JEMALLOC_MAP_FLAGS, -1}},
    {JEMALLOC_ANY, SYS_munmap, {0, PAGE_BYTES}},
    {JEMALLOC_PURGE, SYS_madvise, {0, PAGE_BYTES, MADV_FREE}},
};

static bool filters_allow(unsigned work) {
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (system_calls[i].made_by & work &&
            !seccomp_filters_allow(system_calls[i].number, system_calls[i].arguments))
            return false;
    return true;
}

static enum errand_outcome measure_glibc(int64_t figures[FIGURE_COUNT]) {
    struct mallinfo2 info = mallinfo2();
    figures[FIGURE_ALLOCATED] = (int64_t)(info.uordblks + info.hblkhd);
    figures[FIGURE_FREE] = (int64_t)info.fordblks;
    figures[FIGURE_MAPPED] = (int64_t)(info.arena + info.hblkhd);
    return ERRAND_DONE;
}

static enum errand_outcome measure_jemalloc(mallctl_function *mallctl,
                                            int64_t figures[FIGURE_COUNT]) {
    static const char *const names[FIGURE_COUNT] = {
        [FIGURE_ALLOCATED] = "stats.allocated", [FIGURE_ACTIVE] = "stats.active",
        [FIGURE_METADATA] = "stats.metadata",   [FIGURE_RESIDENT] = "stats.resident",
        [FIGURE_MAPPED] = "stats.mapped",       [FIGURE_RETAINED] = "stats.retained",
    };
    uint64_t epoch = 1; /* The figures stand still until this is written. */
    if (mallctl("epoch", NULL, NULL, &epoch, sizeof epoch))
        return ERRAND_FAILED;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        size_t bytes, size = sizeof bytes;
        if (names[figure] && !mallctl(names[figure], &bytes, &size, NULL, 0))
            figures[figure] = (int64_t)bytes;
    }
    return figures[FIGURE_ALLOCATED] == FIGURE_UNKNOWN ? ERRAND_FAILED : ERRAND_DONE;
}

enum errand_outcome allocator_measure(mallctl_function *mallctl, int64_t figures[FIGURE_COUNT]) {
    if (!filters_allow(mallctl ? JEMALLOC_MEASURE : GLIBC_MEASURE))
        return ERRAND_FORBIDDEN;
    return mallctl ? measure_jemalloc(mallctl, figures) : measure_glibc(figures);
}

/* Neither allocator knows how much of what it gives back was resident. The collector could ask the
 * kernel too, but only after the program has moved on. */
static int64_t anonymous_bytes(void) {
    if (!seccomp_filters_allow(SYS_close, (const long[6]){0}))
        return FIGURE_UNKNOWN;
    long fd =
        kernel_call(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FIGURE_UNKNOWN;
    char text[STATM_TEXT_SIZE] = "";
    kernel_call(SYS_read, fd, (long)text, sizeof text - 1);
    kernel_call(SYS_close, fd);
    return statm_anonymous_bytes(text);
}

static bool purge(mallctl_function *mallctl) {
    if (!mallctl) {
        malloc_trim(0);
        return true;
    }
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    return !mallctl("arena.4096.purge", NULL, NULL, NULL, 0); /* MALLCTL_ARENAS_ALL */
}

enum errand_outcome allocator_purge(mallctl_function *mallctl, int64_t figures[FIGURE_COUNT]) {
    if (!filters_allow(mallctl ? JEMALLOC_PURGE : GLIBC_PURGE))
        return ERRAND_FORBIDDEN;
    uint64_t began_ns = monotonic_ns();
    figures[FIGURE_ANONYMOUS_BEFORE] = anonymous_bytes();
    bool is_done = purge(mallctl);
    figures[FIGURE_ANONYMOUS_AFTER] = anonymous_bytes();
    figures[FIGURE_PAUSE_NS] = (int64_t)(monotonic_ns() - began_ns);
    return is_done ? ERRAND_DONE : ERRAND_FAILED;
}
