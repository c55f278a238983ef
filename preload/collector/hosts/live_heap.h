/* The sampled blocks that one process has not freed. */
#pragma once

#include "preload/collector/hosts/tally.h"

/* Called after each change. A block that has gone has negative values. */
typedef void heap_change_function(void *context, const struct sample_key *key, double objects,
                                  double bytes);

struct live_heap {
    heap_change_function *changed;
    void *context;
    double bytes;
    struct table blocks;
    struct table moving; /* By thread: the block that its last realloc gave up. */
};

enum { MOST_MOVING_BLOCKS = 4096 };

/* Of all heaps together, since every fork copies one. A variable for the tests' sake. */
extern size_t most_live_blocks;

struct live_heap live_heap_create(heap_change_function *changed, void *context);

/* Into an empty heap, which is told of no change. Leaves out the blocks that are past the limit. */
void live_heap_copy(struct live_heap *copy, const struct live_heap *heap);
void live_heap_clear(struct live_heap *heap);

/* False past the limit. */
bool live_heap_add(struct live_heap *heap, uint64_t address, const struct sample_key *key,
                   double objects, double bytes);

void live_heap_free(struct live_heap *heap, const struct event *event);
void live_heap_unfree(struct live_heap *heap, const struct event *event);

/* Adds the blocks that the tally takes to `column` and the one after it. */
void live_heap_add_to(const struct live_heap *heap, struct table *sums, enum column column,
                      const struct tally *tally);
