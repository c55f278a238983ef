#include "preload/recorder/kernel.h"

#include "preload/control/quantity.h"
#include "preload/recorder/seccomp_filters.h"
#include "preload/unwind/cpu.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>

long kernel_call_with(long number, const long arguments[6]) {
    if (UNLIKELY(seccomp_filters_exist) && !seccomp_filters_allow(number, arguments))
        return -EPERM;
    return cpu_system_call(number, arguments);
}

static uint64_t to_ns(struct timespec time) {
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return to_ns(now);
}

uint64_t cpu_clock_ns(clockid_t clock) {
    struct timespec used = {0};
    kernel_call(SYS_clock_gettime, clock, (long)&used);
    return to_ns(used);
}

void *map_memory(size_t size) {
    long address = kernel_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return address < 0 ? NULL : (void *)address;
}

void unmap_memory(void *memory, size_t size) {
    kernel_call(SYS_munmap, (long)memory, size);
}

/* The kernel reads the new mask before it looks at `how`. */
bool address_is_readable(uint64_t address) {
    return address && kernel_call(SYS_rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) == -EINVAL;
}

bool change_signal_mask(int how, const uint64_t *mask, uint64_t *previous) {
    return kernel_call(SYS_rt_sigprocmask, how, (long)mask, (long)previous, sizeof *mask) == 0;
}

void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    struct timespec timeout = {timeout_ns / SECOND_NS, timeout_ns % SECOND_NS};
    kernel_call(SYS_futex, (long)word, FUTEX_WAIT, expected, (long)&timeout);
}

void futex_wake(_Atomic uint32_t *word) {
    kernel_call(SYS_futex, (long)word, FUTEX_WAKE, 1);
}
