/* The addresses of the sampled blocks that are still live, so that free can tell them from the
 * rest without a header on any block. Lock-free; may be called anywhere. */
#pragma once

#include "preload/recorder/host_code.h"
#include "preload/unwind/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { BLOCK_FILTER_BITS = 19, BLOCK_FILTER_SIZE = 1 << BLOCK_FILTER_BITS };

/* An entry is not 0 while a tracked block falls on it. Neighbouring blocks share a cache line here
 * too. */
extern INTERNAL _Atomic uint8_t block_filter[BLOCK_FILTER_SIZE];

static inline _Atomic uint8_t *block_filter_entry(const void *block) {
    return &block_filter[((uintptr_t)block >> 4) % BLOCK_FILTER_SIZE];
}

/* False means certainly not. */
static inline bool block_may_be_tracked(const void *block) {
    return cpu_byte_is_set(block_filter_entry(block));
}

/* False if there is no room. */
bool tracked_blocks_add(const void *block);

/* False if it was not tracked. */
bool tracked_blocks_remove(const void *block);
