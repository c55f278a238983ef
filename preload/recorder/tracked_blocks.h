/* The addresses of the sampled blocks that are still live, so that free can tell them from the
 * rest without a header on any block. Lock-free; may be called anywhere. */
#pragma once

#include "preload/recorder/host_code.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { BLOCK_FILTER_SIZE = 1 << 19 };

/* How many tracked blocks fall on each entry. Neighbouring blocks share a cache line here too. */
extern INTERNAL _Atomic uint8_t block_filter[BLOCK_FILTER_SIZE];

static inline _Atomic uint8_t *block_filter_entry(const void *block) {
    return &block_filter[((uintptr_t)block >> 4) % BLOCK_FILTER_SIZE];
}

/* False means certainly not. */
static inline bool block_may_be_tracked(const void *block) {
    return atomic_load_explicit(block_filter_entry(block), memory_order_relaxed);
}

/* False if there is no room. */
bool tracked_blocks_add(const void *block);

/* False if it was not tracked. */
bool tracked_blocks_remove(const void *block);
