#include "preload/recorder/tracked_blocks.h"

#include "preload/recorder/kernel.h"

/* A table cannot be rehashed without a lock. Instead a block goes to the first of several tables,
 * each eight times the last, that has room in its bucket. The last holds 134 million. */
enum { WAYS = 8, FIRST_LEVEL_BITS = 9, LEVEL_GROWTH_BITS = 3, LEVEL_COUNT = 6 };

/* A filter entry counts its blocks in its low bits, and sums their tags in the rest. The tag spares
 * nearly all other blocks that fall on it a search. */
enum { COUNT_BITS = 9, MOST_COUNTED = (1 << COUNT_BITS) - 1 };

struct bucket {
    _Alignas(WAYS * sizeof(void *)) const void *_Atomic blocks[WAYS];
};

_Atomic uint16_t block_filter[BLOCK_FILTER_SIZE];

static struct bucket first_level[1 << FIRST_LEVEL_BITS];
static struct bucket *_Atomic levels[LEVEL_COUNT] = {first_level};

static int bucket_bits(int level) {
    return FIRST_LEVEL_BITS + level * LEVEL_GROWTH_BITS;
}

static uint64_t hash_of(const void *block) {
    return (uintptr_t)block * HASH_FACTOR;
}

static struct bucket *bucket_of(const void *block, int level) {
    struct bucket *buckets = atomic_load_explicit(&levels[level], memory_order_acquire);
    return buckets ? &buckets[hash_of(block) >> (64 - bucket_bits(level))] : NULL;
}

static bool add_level(int level) {
    size_t size = sizeof(struct bucket) << bucket_bits(level);
    struct bucket *buckets = map_memory(size), *none = NULL;
    if (buckets && !atomic_compare_exchange_strong(&levels[level], &none, buckets))
        unmap_memory(buckets, size);
    return buckets;
}

/* What the block adds to its filter entry. */
static uint16_t filter_share(const void *block) {
    return (hash_of(block) >> 48 & ~MOST_COUNTED) | 1;
}

/* A count that reaches its limit stays there, since it no longer says when it would be 0. */
static void adjust_filter(const void *block, int sign) {
    _Atomic uint16_t *entry = block_filter_entry(block);
    uint16_t sum = atomic_load_explicit(entry, memory_order_relaxed);
    while ((sum & MOST_COUNTED) != MOST_COUNTED &&
           !atomic_compare_exchange_weak_explicit(entry, &sum, sum + sign * filter_share(block),
                                                  memory_order_relaxed, memory_order_relaxed))
        continue;
}

static bool passes_filter(const void *block) {
    uint16_t sum = atomic_load_explicit(block_filter_entry(block), memory_order_relaxed);
    return (sum & MOST_COUNTED) > 1 || sum == filter_share(block);
}

static const void *_Atomic *find(const void *block) {
    if (!passes_filter(block))
        return NULL;
    struct bucket *bucket;
    for (int level = 0; level < LEVEL_COUNT && (bucket = bucket_of(block, level)); level++)
        for (int way = 0; way < WAYS; way++)
            if (atomic_load_explicit(&bucket->blocks[way], memory_order_relaxed) == block)
                return &bucket->blocks[way];
    return NULL;
}

/* Relaxed order is enough: whoever frees a block got it, in order, from whoever allocated it. */
bool tracked_blocks_add(const void *block) {
    if (find(block)) /* It was freed by a call that has no hook. */
        return true;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (!bucket_of(block, level) && !add_level(level))
            return false;
        struct bucket *bucket = bucket_of(block, level);
        for (int way = 0; way < WAYS; way++) {
            const void *empty = NULL;
            if (atomic_load_explicit(&bucket->blocks[way], memory_order_relaxed) ||
                !atomic_compare_exchange_strong(&bucket->blocks[way], &empty, block))
                continue;
            adjust_filter(block, 1);
            return true;
        }
    }
    return false;
}

bool tracked_blocks_remove(const void *block) {
    const void *_Atomic *place = block ? find(block) : NULL;
    if (!place)
        return false;
    atomic_store_explicit(place, NULL, memory_order_relaxed);
    adjust_filter(block, -1);
    return true;
}
