/* The sampled blocks that one process has not freed. */
#pragma once

#include "preload/collector/sums.h"

struct live_heap {
    struct table blocks;
    struct table moving; /* By thread: the block that its last realloc gave up. */
};

enum { MOST_MOVING_BLOCKS = 4096 };

/* Of all heaps together, since every fork copies one. A variable for the tests' sake. */
extern size_t most_live_blocks;

struct live_heap live_heap_create(void);

/* Leaves out the blocks that are past the limit. */
struct live_heap live_heap_copy(const struct live_heap *heap);
void live_heap_clear(struct live_heap *heap);

/* False past the limit. */
bool live_heap_add(struct live_heap *heap, uint64_t address, struct sample_key key, double objects,
                   double bytes);

void live_heap_free(struct live_heap *heap, const struct event *event);
void live_heap_unfree(struct live_heap *heap, const struct event *event);

/* Fills the two live columns. */
void live_heap_add_to(const struct live_heap *heap, struct table *sums, bool with_tids);
