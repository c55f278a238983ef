/* A program walks its own stacks with the same libunwind that the profiler loads. Its walks must
 * be whole, and a sample that lands in one must not wait for libunwind's locks. */
#include "host.h"

#include <libunwind.h>

static __attribute__((noinline)) int count_frames(void) {
    unw_context_t context;
    unw_cursor_t cursor;
    CHECK(!unw_getcontext(&context) && !unw_init_local(&cursor, &context));
    int count = 0;
    while (unw_step(&cursor) > 0)
        count++;
    return count;
}

static void *walk(void *unused) {
    int depth = count_frames();
    CHECK(depth >= 3);
    while (!has_used_ms(500)) {
        unw_flush_cache(unw_local_addr_space, 0, 0);
        for (int i = 0; i < 5; i++)
            CHECK(count_frames() == depth);
        churn();
    }
    return NULL;
}

int main(void) {
    pthread_t other = start_thread(walk, NULL);
    walk(NULL);
    join_thread(other);
    puts("ok");
    return 0;
}
