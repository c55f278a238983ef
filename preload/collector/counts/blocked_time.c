#include "preload/collector/counts/blocked_time.h"

#include <math.h>

void blocked_time_doubt(struct blocked_time *time, double missing_ns) {
    time->doubtful_ns += missing_ns;
}

/* Clocks that lagged have caught up since, which made `missing_ns` that much too small. */
void blocked_time_add(struct blocked_time *time, double missing_ns, double most_lag_ns) {
    time->unplaced_ns += missing_ns + fmin(time->doubtful_ns, most_lag_ns);
    time->doubtful_ns = 0;
}

void blocked_time_limit(struct blocked_time *time, double most_ns) {
    time->unplaced_ns = fmax(fmin(time->unplaced_ns, most_ns), -most_ns);
}

int64_t blocked_time_take(struct blocked_time *time) {
    int64_t amount_ns = (int64_t)fmax(time->unplaced_ns, 0);
    time->unplaced_ns -= (double)amount_ns;
    return amount_ns;
}
