#include "preload/channel/records.h"

/* A host links only libc, which has no expm1. Halve x until a short series is exact to double
 * precision, then double back: if p = 1 - exp(-x), then 1 - exp(-2x) = p (2 - p). */
static double chance_of_sample(double x) {
    int halvings = 0;
    for (; x > 0x1p-10; halvings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4 * (1 - x / 5))));
    while (halvings--)
        chance *= 2 - chance;
    return chance;
}

double allocation_weight(uint64_t size, uint64_t heap_rate) {
    if (heap_rate <= 1 || size == 0)
        return 1;
    return 1 / chance_of_sample((double)size / (double)heap_rate);
}

int64_t perf_period_ns(int64_t period_ns) {
    return period_ns + period_ns / 256;
}
