#include "preload/collector/hosts/live_heap.h"

size_t most_live_blocks = 32 << 20;

static size_t live_block_count;

struct block {
    uint64_t address;
    struct stack *stack;
    const char *thread_name;
    uint64_t tid;
    struct span_marks marks;
    double objects, bytes;
};

struct moving_block {
    uint32_t tid;
    struct block block;
};

struct live_heap live_heap_create(heap_change_function *changed, void *context) {
    return (struct live_heap){changed, context, 0, TABLE_OF(struct block, address),
                              TABLE_OF(struct moving_block, tid)};
}

static struct sample_key key_of(const struct block *block) {
    return (struct sample_key){block->stack, block->thread_name, .tid = block->tid,
                               .marks = block->marks};
}

static void count(struct live_heap *heap, const struct block *block, double sign) {
    heap->bytes += sign * block->bytes;
    struct sample_key key = key_of(block);
    if (heap->changed)
        heap->changed(heap->context, &key, sign * block->objects, sign * block->bytes);
}

/* An address that is still here was freed by a call that has no hook, or its free was lost. */
static bool store(struct live_heap *heap, const struct block *block) {
    if (live_block_count >= most_live_blocks && !table_find(&heap->blocks, &block->address))
        return false;
    bool is_new;
    struct block *stored = table_add(&heap->blocks, &block->address, &is_new);
    stack_use(block->stack);
    if (is_new) {
        live_block_count++;
    } else {
        count(heap, stored, -1);
        stack_release(stored->stack);
    }
    *stored = *block;
    count(heap, stored, 1);
    return true;
}

void live_heap_copy(struct live_heap *copy, const struct live_heap *heap) {
    heap_change_function *changed = copy->changed;
    copy->changed = NULL;
    TABLE_FOR_EACH(const struct block, block, &heap->blocks) {
        struct block inherited = *block; /* The parent's span ids mean nothing in the child. */
        inherited.marks = (struct span_marks){.path = block->marks.path};
        store(copy, &inherited);
    }
    copy->changed = changed;
}

static void forget_moving(struct live_heap *heap) {
    TABLE_FOR_EACH(const struct moving_block, moving, &heap->moving)
        stack_release(moving->block.stack);
    table_clear(&heap->moving);
}

void live_heap_clear(struct live_heap *heap) {
    forget_moving(heap);
    TABLE_FOR_EACH(const struct block, block, &heap->blocks)
        stack_release(block->stack);
    live_block_count -= table_count(&heap->blocks);
    table_clear(&heap->blocks);
    heap->bytes = 0;
}

bool live_heap_add(struct live_heap *heap, uint64_t address, const struct sample_key *key,
                   double objects, double bytes) {
    return store(heap, &(struct block){address, key->stack, key->thread_name, key->tid, key->marks,
                                       objects, bytes});
}

void live_heap_free(struct live_heap *heap, const struct event *event) {
    struct block *block = table_find(&heap->blocks, &event->address);
    if (!block)
        return;
    count(heap, block, -1);
    struct stack *released = block->stack;
    if (event->flags & EVENT_MOVING) {
        if (table_count(&heap->moving) >= MOST_MOVING_BLOCKS) /* Mostly threads long gone. */
            forget_moving(heap);
        struct moving_block *moving = table_add(&heap->moving, &event->tid, NULL);
        released = moving->block.stack;
        moving->block = *block;
    }
    stack_release(released);
    table_remove(&heap->blocks, block);
    live_block_count--;
}

void live_heap_unfree(struct live_heap *heap, const struct event *event) {
    const struct moving_block *moving = table_find(&heap->moving, &event->tid);
    if (moving && moving->block.address == event->address)
        store(heap, &moving->block);
}

void live_heap_add_to(const struct live_heap *heap, struct table *sums, enum column column,
                      const struct tally *tally) {
    TABLE_FOR_EACH(const struct block, block, &heap->blocks)
        if (tally_takes(tally, &block->marks))
            sums_add(sums, tally_key(tally, key_of(block)), column, block->objects, block->bytes);
}
