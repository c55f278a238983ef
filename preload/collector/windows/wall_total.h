/* Makes each thread's total in a wall profile the time that it lived in the window. */
#pragma once

#include "preload/collector/hosts/host.h"

/* `sums` is a copy of the tally's. Returns whether any thread was seen anywhere. */
bool wall_total_match(struct table *sums, const struct host *host, const struct tally *tally,
                      int64_t end_ns);
