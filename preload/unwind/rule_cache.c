#include "preload/unwind/rule_cache.h"

unwind_rule rule_make(enum rule_kind kind, uint64_t cfa_offset, uint64_t fp_below_cfa) {
    if (cfa_offset % 8 || cfa_offset / 8 >> RULE_OFFSET_BITS || fp_below_cfa % 8 ||
        fp_below_cfa / 8 >> RULE_FP_BITS)
        return RULE_COMPLEX;
    return (cfa_offset / 8 << RULE_FP_BITS | fp_below_cfa / 8) << RULE_KIND_BITS | kind;
}

void rule_cache_store(struct rule_cache *cache, uint64_t address, unwind_rule rule) {
    if (address >> USER_ADDRESS_BITS)
        return;
    /* The newest goes in front and pushes the oldest out. A race only loses an entry. */
    _Atomic uint64_t *set = cache->sets[rule_cache_set(address)];
    uint64_t entry = address >> RULE_SET_BITS << RULE_BITS | rule;
    for (int way = 0; way < RULE_WAYS && entry; way++)
        entry = atomic_exchange_explicit(&set[way], entry, memory_order_acq_rel);
}

void rule_cache_drop(struct rule_cache *cache, uint64_t start, uint64_t end) {
    for (size_t index = 0; index < 1u << RULE_SET_BITS; index++) {
        for (int way = 0; way < RULE_WAYS; way++) {
            _Atomic uint64_t *place = &cache->sets[index][way];
            uint64_t entry = atomic_load_explicit(place, memory_order_relaxed);
            uint64_t high = entry >> RULE_BITS;
            uint64_t address = high << RULE_SET_BITS | (index ^ high) % (1u << RULE_SET_BITS);
            if (entry && address >= start && address < end)
                atomic_store_explicit(place, 0, memory_order_relaxed);
        }
    }
    cache->drops++;
}
