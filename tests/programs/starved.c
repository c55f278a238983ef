/* Gets next to no CPU for a second, and then sleeps for 700 ms. */
#include "tests/programs/clocks.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

static int64_t end_ns;

static void *compete(void *unused) {
    while (wall_ns() < end_ns)
        spin_briefly();
    return unused;
}

DISTINCT static void rest(void) {
    sleep_ms(700);
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    end_ns = wall_ns() + 1000 * MILLISECOND;
    pthread_t rival;
    pthread_create(&rival, NULL, compete, NULL);
    setpriority(PRIO_PROCESS, gettid(), 19);
    compete(NULL);
    rest();
    return 0;
}
