/* Usage: life_cost exec|fork|parent|thread
 * At each cue starts a few of these, each after the last has ended, and answers with the mean
 * nanoseconds for one. `parent` forks too, but counts only its own CPU time. */
#include "tests/stress/cues.h"

#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 40 };

static void await(pid_t child) {
    int status;
    require(waitpid(child, &status, 0) == child && !status, "the child");
}

static void execute(void) {
    pid_t child;
    require(!posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ),
            "posix_spawn");
    await(child);
}

static void fork_once(void) {
    pid_t child = fork();
    if (!child)
        _exit(0);
    await(child);
}

static void *do_nothing(void *unused) {
    return unused;
}

static void start_thread(void) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, do_nothing, NULL), "pthread_create");
    pthread_join(thread, NULL);
}

int main(int count, char **arguments) {
    require(count == 2, "usage");
    void (*live)(void) = !strcmp(arguments[1], "exec")     ? execute
                         : !strcmp(arguments[1], "thread") ? start_thread
                                                           : fork_once;
    int64_t (*clock_ns)(void) = !strcmp(arguments[1], "parent") ? thread_cpu_ns : wall_ns;
    /* On one core, so that the time is this process's own and not that of waking another core. */
    cpu_set_t core = {0};
    CPU_SET(sched_getcpu(), &core);
    require(!sched_setaffinity(0, sizeof core, &core), "sched_setaffinity");
    spin_for(200 * MILLISECOND); /* Until the window's first burst of samples is over. */
    for (int64_t mean_ns = 0; answer_and_wait(mean_ns);) {
        int64_t start_ns = clock_ns();
        for (int i = 0; i < BATCH; i++)
            live();
        mean_ns = (clock_ns() - start_ns) / BATCH;
    }
    return 0;
}
