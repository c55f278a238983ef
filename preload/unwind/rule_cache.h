/* Remembers how to get from a frame to its caller's, for each code address.
 * Lock-free; may be used anywhere, signal handlers included. Zeroed memory is an empty cache. */
#pragma once

#include "preload/unwind/cpu.h"

#include <stdatomic.h>

/* The CFA is the caller's stack pointer. The return address lies just below it. */
enum rule_kind {
    RULE_UNKNOWN,
    RULE_FROM_SP, /* CFA = sp + offset */
    RULE_FROM_FP, /* CFA = fp + offset */
    RULE_ROOT,    /* There is no caller. */
    RULE_SIGNAL,  /* The kernel saved the interrupted registers on the stack. */
    RULE_COMPLEX, /* libunwind must step with real values. */
    RULE_NO_DATA, /* No unwind data: follow the frame pointer. */
};

/* | CFA offset in words | words below the CFA where fp is saved, 0 if it is not | kind | */
typedef uint32_t unwind_rule;

enum {
    RULE_KIND_BITS = 3,
    RULE_FP_BITS = 9,
    RULE_OFFSET_BITS = 19,
    RULE_BITS = RULE_KIND_BITS + RULE_FP_BITS + RULE_OFFSET_BITS,
    RULE_SET_BITS = USER_ADDRESS_BITS - (64 - RULE_BITS),
    RULE_WAYS = 2,
};

static inline enum rule_kind rule_kind(unwind_rule rule) {
    return rule % (1u << RULE_KIND_BITS);
}

static inline uint64_t rule_fp_below_cfa(unwind_rule rule) {
    return (uint64_t)(rule >> RULE_KIND_BITS) % (1u << RULE_FP_BITS) * 8;
}

static inline uint64_t rule_cfa_offset(unwind_rule rule) {
    return (uint64_t)(rule >> (RULE_KIND_BITS + RULE_FP_BITS)) * 8;
}

/* RULE_COMPLEX if the offsets do not fit. */
unwind_rule rule_make(enum rule_kind kind, uint64_t cfa_offset, uint64_t fp_below_cfa);

/* An entry is one word: the address's high bits, then the rule. The set gives the low bits. */
struct rule_cache {
    _Alignas(16) _Atomic uint64_t sets[1 << RULE_SET_BITS][RULE_WAYS];
    _Atomic uint64_t drops; /* Moves after each rule_cache_drop, for those who keep copies. */
};

static inline size_t rule_cache_set(uint64_t address) {
    return (address ^ address >> RULE_SET_BITS) % (1u << RULE_SET_BITS);
}

static inline unwind_rule rule_cache_find(struct rule_cache *cache, uint64_t address) {
    _Atomic uint64_t *set = cache->sets[rule_cache_set(address)];
    for (int way = 0; way < RULE_WAYS; way++) {
        /* Acquire: whoever stored the rule had reported its module first. */
        uint64_t entry = atomic_load_explicit(&set[way], memory_order_acquire);
        if (__builtin_expect(entry >> RULE_BITS == address >> RULE_SET_BITS, 1))
            return entry % (UINT64_C(1) << RULE_BITS);
    }
    return RULE_UNKNOWN;
}

void rule_cache_store(struct rule_cache *cache, uint64_t address, unwind_rule rule);
void rule_cache_drop(struct rule_cache *cache, uint64_t start, uint64_t end);
