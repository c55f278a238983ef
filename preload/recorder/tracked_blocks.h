/* The addresses of the sampled blocks that are still live, so that free can tell them from the
 * rest without a header on any block. Lock-free; may be called anywhere. */
#pragma once

#include "preload/recorder/host_code.h"
#include "preload/unwind/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { BLOCK_FILTER_SIZE = 1 << 19, BYTES_PER_FILTER_ENTRY = 1024 };

/* An entry is not 0 while a tracked block falls on it. Neighbouring blocks share one, so that the
 * part of the filter that is in use stays in the cache. */
extern INTERNAL _Atomic uint16_t block_filter[BLOCK_FILTER_SIZE];

static inline _Atomic uint16_t *block_filter_entry(const void *block) {
    return &block_filter[(uintptr_t)block / BYTES_PER_FILTER_ENTRY % BLOCK_FILTER_SIZE];
}

/* False means certainly not. */
static inline bool block_may_be_tracked(const void *block) {
    return cpu_short_is_set(block_filter_entry(block));
}

/* False if there is no room. */
bool tracked_blocks_add(const void *block);

/* False if it was not tracked. */
bool tracked_blocks_remove(const void *block);
