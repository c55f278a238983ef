/* Stacks, each kept once for as long as something counts under it.
 * The writer's thread may read the frames of a stack that a snapshot holds. */
#pragma once

#include "preload/collector/code/address_space.h"

/* Frames that stand for what has no stack. The number is the frame's address in a profile. */
enum stand_in {
    STAND_IN_NONE,
    STAND_IN_TRUNCATED,
    STAND_IN_LOST,
    STAND_IN_UNSAMPLED,
    STAND_IN_UNKNOWN_HOLDER,
    STAND_IN_STILL_HELD,
    STAND_IN_STILL_WAITING,
    STAND_IN_NOT_VISIBLE,
    STAND_IN_COUNT,
};

struct stack {
    struct image *image; /* NULL for a stand-in alone, which is never freed. */
    uint64_t space_version;
    uint32_t users, hash;
    uint32_t depth;
    enum stand_in root; /* Shown after the last frame. */
    place frames[];
};

const char *stand_in_name(enum stand_in stand_in);
struct stack *stack_stand_in(enum stand_in stand_in);

extern size_t most_stack_bytes; /* Of all images together. A variable for the tests' sake. */

/* With a use taken. A new stack past the limit is the [lost] stack. */
__attribute__((nonnull)) struct stack *stack_get(struct image *image,
                                                 const struct address_space *space,
                                                 const uint64_t *addresses, size_t depth,
                                                 bool is_truncated);

static inline struct stack *stack_use(struct stack *stack) {
    stack->users++;
    return stack;
}

/* Accepts NULL. */
void stack_release(struct stack *stack);
