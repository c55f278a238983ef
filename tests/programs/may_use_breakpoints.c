/* Exits with 0 if this machine lets this user set a hardware breakpoint, and counts a hit of it. */
#include "tests/programs/clocks.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

DISTINCT static void target(void) {
    __asm__ volatile("");
}

int main(void) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_BREAKPOINT,
                                         .bp_type = HW_BREAKPOINT_X,
                                         .bp_addr = (uint64_t)target,
                                         .bp_len = sizeof(long),
                                         .exclude_kernel = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    target();
    uint64_t hits;
    return read(fd, &hits, sizeof hits) != sizeof hits || hits != 1;
}
