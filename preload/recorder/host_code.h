/* Spellings that all code in a host shares. Usable anywhere. */
#pragma once

/* The other models of thread-local storage may call malloc on first use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* On a declaration: reach the variable directly, not through the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Keeps a slow path's frame out of the fast path that jumps to it. */
#define SLOW_PATH __attribute__((noinline))

/* 2^64 over the golden ratio. The top bits of a product with it depend on all of a key. */
#define HASH_FACTOR 0x9e3779b97f4a7c15UL

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
