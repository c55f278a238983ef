/* The only way that the recorder reaches the kernel once the host's own code runs.
 * May be called anywhere, signal handlers included. Nothing here changes errno or is a cancellation
 * point, and a call that the host's seccomp filters would not allow is never made. */
#pragma once

#include "preload/recorder/host_code.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

/* Returns minus the error number on failure. Missing arguments are 0; pointers need a cast. */
#define kernel_call(number, ...) kernel_call_with((number), (const long[6]){__VA_ARGS__})
long kernel_call_with(long number, const long arguments[6]);

/* Waits briefly for other threads' calls, which may have been checked against older filters. */
void kernel_await_calls_under_way(void);
void kernel_forget_parent(void);

/* Start-up only. */
void kernel_find_real_clock(void);

uint64_t monotonic_ns(void);

/* 0 if the clock cannot be read. */
uint64_t cpu_clock_ns(clockid_t clock);

/* Zeroed private memory, or NULL. */
void *map_memory(size_t size);
void unmap_memory(void *memory, size_t size);

bool address_is_readable(uint64_t address);

/* A signal mask as the kernel has it. */
static inline uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

/* Either pointer may be NULL. */
bool change_signal_mask(int how, const uint64_t *mask, uint64_t *previous);

bool block_all_signals(uint64_t *previous);
void restore_signals(uint64_t mask);

/* For words in shared memory. */
void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);
void futex_wake(_Atomic uint32_t *word);
