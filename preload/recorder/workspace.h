/* Room to build a record, which a host's stack may be too small for.
 * Lock-free; may be called anywhere, signal handlers included. */
#pragma once

#include "preload/channel/ring.h"
#include "preload/unwind/unwinder.h"

struct workspace {
    struct walk walk;
    uint64_t record[RING_LONGEST_RECORD_WORDS];
    size_t index;
    uint64_t reported_in; /* The generation whose ring has the last walk's stack; 0 for none. */
    uint32_t samples, stack_number;
};

/* NULL if all are in use. */
struct workspace *workspace_take(void);
void workspace_return(struct workspace *workspace);

void workspace_forget_parent(void);
