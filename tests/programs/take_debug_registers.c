/* Usage: take_debug_registers CMD...
 * Runs a command with all four hardware breakpoints in use, in its threads and children too. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **arguments) {
    if (count < 2)
        return 2;
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_BREAKPOINT,
                                         .bp_type = HW_BREAKPOINT_X,
                                         .bp_addr = 4096, /* No code is there. */
                                         .bp_len = sizeof(long),
                                         .inherit = 1,
                                         .exclude_kernel = 1};
    int taken = 0;
    while (taken < 4 && syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) >= 0)
        taken++;
    if (taken == 4)
        execvp(arguments[1], arguments + 1);
    perror("take_debug_registers");
    return 1;
}
