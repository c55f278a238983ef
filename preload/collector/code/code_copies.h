/* Parts of the executable that a process has mapped a second time. V8 runs its builtins from such a
 * copy, next to its generated code, but lists them in the perf map where the originals are. */
#pragma once

#include "preload/collector/base/task.h"
#include "preload/collector/code/address_space.h"

/* Starts zeroed. It only grows, so the writer's thread may search it meanwhile. */
struct code_copies {
    struct code_copy *_Atomic newest;
    size_t count;
};

/* Adds those that /proc shows now. */
void code_copies_look(struct code_copies *copies, struct task task, const struct image *image,
                      const struct address_space *space);

/* 0 if the address is in no copy. Any thread. */
place code_copies_original(const struct code_copies *copies, uint64_t address);

void code_copies_clear(struct code_copies *copies);
