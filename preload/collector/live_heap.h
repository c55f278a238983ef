/* The sampled blocks that one process has not freed. */
#pragma once

#include "preload/collector/sums.h"

struct live_heap {
    struct table blocks;
    struct table moving; /* By thread: the block that its last realloc gave up. */
};

struct live_heap live_heap_create(void);
struct live_heap live_heap_copy(const struct live_heap *heap);
void live_heap_clear(struct live_heap *heap);

/* False past MOST_LIVE_BLOCKS. */
bool live_heap_add(struct live_heap *heap, uint64_t address, struct sample_key key, double objects,
                   double bytes);

void live_heap_free(struct live_heap *heap, const struct event *event);
void live_heap_unfree(struct live_heap *heap, const struct event *event);

/* Fills the two live columns. */
void live_heap_add_to(const struct live_heap *heap, struct table *sums, bool with_tids);
