/* What flows from callers to callees. A call counts once for a sample, however often it recurs,
 * and a function's calls of itself do not count. */
#pragma once

#include "cli/report/frames.h"

struct call {
    uint32_t caller, callee; /* Frame ids. */
    int64_t value;
    bool is_direct;     /* In some sample, no frame was left out between the two. */
    size_t last_sample; /* Private. */
};

struct calls {
    struct call *items; /* From malloc. Largest first, and none of 0. */
    size_t count;
};

/* Stacks are taken without the frames that `is_kept` refuses, by id. NULL keeps all. */
struct calls calls_compute(const struct profile *profile, int column, struct frames *frames,
                           const bool *is_kept);
