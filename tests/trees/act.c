/* Carries out its arguments, one step after another; the table at the end lists the steps.
 *
 *     act work_a fork work_b end reap exec /bin/true
 */
#include "tests/programs/clocks.h"

#include <dlfcn.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORK_NS (100 * MILLISECOND)

enum { BLOCKS = 100, BLOCK_BYTES = 1000, NOBODY = 65534, ENDING_STATUS = 3 };

static char **script;
static void *library;
static void *volatile last_block;

static void require(bool succeeded) {
    if (succeeded)
        return;
    perror(script[-1]);
    _exit(99);
}

static char *next_word(void) {
    return *script++;
}

DISTINCT static void work_a(void) {
    spin_for(WORK_NS);
}

DISTINCT static void work_b(void) {
    spin_for(WORK_NS);
}

DISTINCT static void *work_in_thread(void *unused) {
    spin_for(WORK_NS);
    return unused;
}

static void thread(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_t worker;
    require(!pthread_create(&worker, &small, work_in_thread, NULL) && !pthread_join(worker, NULL));
}

DISTINCT static void keep_a(void) {
    for (int i = 0; i < BLOCKS; i++)
        last_block = malloc(BLOCK_BYTES);
}

DISTINCT static void keep_b(void) {
    for (int i = 0; i < BLOCKS; i++)
        last_block = malloc(BLOCK_BYTES);
}

static void say(void) {
    dprintf(STDOUT_FILENO, "%d\n", getpid());
}

/* Says its pid, and waits for one byte or for the end of the input. */
static void pause_for_input(void) {
    say();
    require(read(STDIN_FILENO, &(char){0}, 1) >= 0);
}

/* The child takes the steps up to `end`, and the parent those after it. */
static void fork_children(long count) {
    while (count--) {
        pid_t child = fork();
        require(child >= 0);
        if (!child)
            return;
    }
    for (int depth = 1; depth; script++)
        depth += !strncmp(*script, "fork", strlen("fork")) - !strcmp(*script, "end");
}

static void fork_one(void) {
    fork_children(1);
}

static void fork_many(void) {
    fork_children(strtol(next_word(), NULL, 10));
}

static void end(void) {
    exit(0);
}

/* Waits for every child that it can see, and says how many there were. */
static void reap(void) {
    int count = 0;
    for (int status; wait(&status) > 0; count++)
        require(status == 0);
    dprintf(STDOUT_FILENO, "reaped %d\n", count);
}

static void exec(void) {
    execvp(*script, script);
    require(false);
}

static void spawn_and_leave(void) {
    pid_t child;
    require(!posix_spawnp(&child, *script, NULL, NULL, script, environ));
    _exit(0);
}

static void daemonize(void) {
    require(!daemon(0, 1));
    require(freopen("/dev/null", "w", stderr));
}

static void close_streams(void) {
    closefrom(STDOUT_FILENO);
}

static void enter_chroot(void) {
    require(!chroot(next_word()) && !chdir("/"));
}

static void drop_privileges(void) {
    require(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
}

static void become_subreaper(void) {
    require(!prctl(PR_SET_CHILD_SUBREAPER, 1));
}

static void unshare_pids(void) {
    require(!unshare(CLONE_NEWPID));
}

static void load(void) {
    library = dlopen(next_word(), RTLD_NOW);
    require(library);
}

static void call(void) {
    void (*run)(int64_t) = dlsym(library, "plugin_run");
    run(WORK_NS);
}

static void unload(void) {
    require(!dlclose(library));
}

static void end_by_exit(void) {
    exit(ENDING_STATUS);
}

static void end_without_cleanup(void) {
    _exit(ENDING_STATUS);
}

static void end_quickly(void) {
    quick_exit(ENDING_STATUS);
}

static void end_by_fault(void) {
    *(volatile char *)"read-only" = 0;
}

static void end_by_kill(void) {
    raise(SIGKILL);
}

static const struct step {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"work_a", work_a},
    {"work_b", work_b},
    {"thread", thread},
    {"keep_a", keep_a},
    {"keep_b", keep_b},
    {"say", say},
    {"pause", pause_for_input},
    {"fork", fork_one},
    {"fork_many", fork_many}, /* COUNT */
    {"end", end},
    {"reap", reap},
    {"exec", exec},             /* COMMAND... */
    {"spawn", spawn_and_leave}, /* COMMAND... */
    {"daemon", daemonize},
    {"close", close_streams},
    {"chroot", enter_chroot}, /* FOLDER */
    {"drop", drop_privileges},
    {"subreaper", become_subreaper},
    {"unshare_pids", unshare_pids},
    {"load", load}, /* LIBRARY */
    {"call", call},
    {"unload", unload},
    {"exit", end_by_exit},
    {"_exit", end_without_cleanup},
    {"quick_exit", end_quickly},
    {"abort", abort},
    {"fault", end_by_fault},
    {"kill", end_by_kill},
    {0},
};

int main(int count, char **arguments) {
    (void)count;
    for (script = arguments + 1; *script;) {
        const char *name = next_word();
        const struct step *step = steps;
        while (step->name && strcmp(step->name, name) != 0)
            step++;
        require(step->name);
        step->take();
    }
    return 0;
}
