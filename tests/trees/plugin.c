/* WORK is static, so its name is in the file but not in the memory of a process that loads it. */
#include "tests/programs/clocks.h"

DISTINCT static void WORK(int64_t cpu_ns) {
    spin_for(cpu_ns);
}

DISTINCT void plugin_run(int64_t cpu_ns) {
    WORK(cpu_ns);
}
