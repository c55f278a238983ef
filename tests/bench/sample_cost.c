/* Reads the clock without a pause, 30 frames deep, and prints as JSON how often in a second it was
 * interrupted, and for how long in all. */
#include "tests/bench/deep_stack.h"

#include "tests/stress/cues.h"

/* A longer gap is another process's turn on the core. */
enum { SHORTEST_GAP_NS = 1000, LONGEST_GAP_NS = 200000 };

static void watch_clock(void *unused) {
    (void)unused;
    /* Until the sampling has started, and each profiler has touched its buffers. */
    for (int i = 0; i < 20000; i++)
        allocate_and_free(100000);
    spin_for(100 * MILLISECOND);
    int64_t gaps = 0, lost_ns = 0, watched_ns = 0;
    for (int64_t before_ns = wall_ns(), now_ns; watched_ns < 250 * MILLISECOND;
         before_ns = now_ns) {
        now_ns = wall_ns();
        int64_t gap_ns = now_ns - before_ns;
        if (gap_ns > LONGEST_GAP_NS)
            continue;
        watched_ns += gap_ns;
        gaps += gap_ns > SHORTEST_GAP_NS;
        lost_ns += gap_ns > SHORTEST_GAP_NS ? gap_ns : 0;
    }
    double seconds = (double)watched_ns / 1e9;
    printf("{\"gaps\": %f, \"lost_ns\": %f}\n", (double)gaps / seconds, (double)lost_ns / seconds);
}

int main(void) {
    call_deep(watch_clock, NULL);
    return 0;
}
