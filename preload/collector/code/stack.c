#include "preload/collector/code/stack.h"

#include <libiberty/hashtab.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <xxhash.h>

size_t most_stack_bytes = 512 << 20;

static size_t stack_bytes;

const char *stand_in_name(enum stand_in stand_in) {
    static const char *const names[STAND_IN_COUNT] = {
        [STAND_IN_TRUNCATED] = "[truncated]",     [STAND_IN_LOST] = "[lost]",
        [STAND_IN_UNSAMPLED] = "[unsampled]",     [STAND_IN_UNKNOWN_HOLDER] = "[unknown holder]",
        [STAND_IN_STILL_HELD] = "[still held]",   [STAND_IN_STILL_WAITING] = "[still waiting]",
        [STAND_IN_NOT_VISIBLE] = "[not visible]",
    };
    return names[stand_in];
}

struct stack *stack_stand_in(enum stand_in stand_in) {
    static struct stack *stacks[STAND_IN_COUNT];
    if (!stacks[stand_in]) {
        stacks[stand_in] = XCNEW(struct stack);
        stacks[stand_in]->root = stand_in;
    }
    return stacks[stand_in];
}

struct query {
    const struct stack *exactly; /* If set, nothing else matches. */
    const struct address_space *space;
    const uint64_t *addresses;
    uint32_t depth, hash;
    enum stand_in root;
};

static hashval_t hash_of(const void *stack) {
    return ((const struct stack *)stack)->hash;
}

/* Addresses are looked up again only if the modules have changed since the stack last matched. */
static int matches(const void *stored, const void *wanted) {
    const struct stack *stack = stored;
    const struct query *query = wanted;
    if (query->exactly)
        return stack == query->exactly;
    if (stack->hash != query->hash || stack->depth != query->depth || stack->root != query->root)
        return false;
    uint64_t differences = 0;
    if (stack->space_version == query->space->version) {
        for (size_t i = 0; i < stack->depth; i++)
            differences |= stack->frames[i] ^ query->addresses[i];
        return !place_address(differences);
    }
    for (size_t i = 0; i < stack->depth && !differences; i++)
        differences = stack->frames[i] ^ address_space_locate(query->space, query->addresses[i]);
    return !differences;
}

static size_t size_of(size_t depth) {
    return sizeof(struct stack) + depth * sizeof(place);
}

static struct stack *create(struct image *image, const struct query *query) {
    struct stack *stack = xmalloc(size_of(query->depth));
    *stack = (struct stack){
        .image = image, .hash = query->hash, .depth = query->depth, .root = query->root};
    for (size_t i = 0; i < stack->depth; i++) {
        stack->frames[i] = address_space_locate(query->space, query->addresses[i]);
        size_t number = place_module_number(stack->frames[i]);
        if (number)
            image->modules[number - 1]->binary->is_sampled = true;
    }
    stack_bytes += size_of(stack->depth);
    return stack;
}

struct stack *stack_get(struct image *image, const struct address_space *space,
                        const uint64_t *addresses, size_t depth, bool is_truncated) {
    struct query query = {.space = space,
                          .addresses = addresses,
                          .depth = depth,
                          .hash = (uint32_t)XXH64(addresses, depth * sizeof *addresses, 0),
                          .root = is_truncated || !depth ? STAND_IN_TRUNCATED : STAND_IN_NONE};
    if (!image->stacks)
        image->stacks = htab_create(16, hash_of, matches, NULL);
    struct stack **entry = (struct stack **)htab_find_slot_with_hash(
        image->stacks, &query, query.hash, stack_bytes < most_stack_bytes ? INSERT : NO_INSERT);
    if (!entry)
        return stack_stand_in(STAND_IN_LOST);
    if (!*entry)
        *entry = create(image, &query);
    (*entry)->space_version = space->version;
    return stack_use(*entry);
}

void stack_release(struct stack *stack) {
    if (!stack || !stack->image || --stack->users)
        return;
    htab_remove_elt_with_hash(stack->image->stacks, &(struct query){.exactly = stack}, stack->hash);
    stack_bytes -= size_of(stack->depth);
    free(stack);
}
