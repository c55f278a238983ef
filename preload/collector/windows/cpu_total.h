/* Brings a window's CPU samples into line with the process's own clock. */
#pragma once

#include "preload/collector/hosts/host.h"

/* `sums` is a copy of the tally's. Returns whether it added more [unsampled] time than could have
 * passed between two samples. */
bool cpu_total_match(struct table *sums, const struct host *host, const struct tally *tally,
                     int64_t period_ns);
