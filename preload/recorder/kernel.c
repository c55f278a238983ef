#include "preload/recorder/kernel.h"

#include "preload/control/quantity.h"
#include "preload/recorder/seccomp_filters.h"
#include "preload/unwind/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>

#define CALLS_PATIENCE_NS (200 * MILLISECOND_NS)

/* Spread by stack address, so that threads rarely share a cache line. */
enum { COUNTER_BITS = 4 };
static struct { _Alignas(64) _Atomic int count; } under_way[1 << COUNTER_BITS];

long kernel_call_with(long number, const long arguments[6]) {
    uint64_t hash = ((uint64_t)&number >> 16) * HASH_FACTOR;
    _Atomic int *count = &under_way[hash >> (64 - COUNTER_BITS)].count;
    ++*count;
    bool is_allowed = LIKELY(!seccomp_filters_exist) || seccomp_filters_allow(number, arguments);
    long result = is_allowed ? cpu_system_call(number, arguments) : -EPERM;
    --*count;
    return result;
}

/* Spins, because the filters may allow no way to sleep. */
void kernel_await_calls_under_way(void) {
    uint64_t deadline_ns = monotonic_ns() + CALLS_PATIENCE_NS;
    for (size_t i = 0; i < COUNT_OF(under_way); i++)
        while (under_way[i].count > 0 && monotonic_ns() < deadline_ns)
            cpu_pause();
}

void kernel_forget_parent(void) {
    for (size_t i = 0; i < COUNT_OF(under_way); i++)
        if (under_way[i].count)
            under_way[i].count = 0;
}

static int (*read_clock)(clockid_t, struct timespec *) = clock_gettime;

/* Asking for a version passes over the definitions that have none: mocks, and libfaketime. */
void kernel_find_real_clock(void) {
    void *real = dlvsym(RTLD_DEFAULT, "clock_gettime", "GLIBC_2.17");
    if (real)
        read_clock = real;
}

static uint64_t to_ns(struct timespec time) {
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

uint64_t monotonic_ns(void) {
    struct timespec now;
    /* With some clock sources the vDSO makes a system call, but never for the coarse clock. */
    bool may_call = LIKELY(!seccomp_filters_exist) ||
                    seccomp_filters_allow(SYS_clock_gettime, (const long[6]){CLOCK_MONOTONIC});
    read_clock(may_call ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &now);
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

bool block_all_signals(uint64_t *previous) {
    return change_signal_mask(SIG_SETMASK, &(uint64_t){~UINT64_C(0)}, previous);
}

void restore_signals(uint64_t mask) {
    change_signal_mask(SIG_SETMASK, &mask, NULL);
}

void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    struct timespec timeout = {timeout_ns / SECOND_NS, timeout_ns % SECOND_NS};
    kernel_call(SYS_futex, (long)word, FUTEX_WAIT, expected, (long)&timeout);
}

void futex_wake(_Atomic uint32_t *word) {
    kernel_call(SYS_futex, (long)word, FUTEX_WAKE, 1);
}
