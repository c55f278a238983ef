#include "preload/recorder/collector_launch.h"

#include "preload/control/settings.h"
#include "preload/recorder/exec_in_place.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/memory_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The executable, which the build wraps in an assembly file. */
extern INTERNAL const char collector_image[], collector_image_end[];

enum { MOST_VARIABLES = 128, STACK_BYTES = 16384 };

struct launch {
    int image; /* -1 if no file can be made of it, as under a low `ulimit -f`. */
    char *arguments[3], *environment[MOST_VARIABLES + 2];
    bool keeps_parent;
    int error;
    _Alignas(16) char parent_stack[STACK_BYTES], collector_stack[STACK_BYTES];
};

static int become_collector(void *argument) {
    struct launch *launch = argument;
    launch->error =
        (int)-kernel_call(SYS_execveat, launch->image, (long)"", (long)launch->arguments,
                          (long)launch->environment, AT_EMPTY_PATH);
    return 1;
}

static int become_collector_in_place(void *argument) {
    struct launch *launch = argument;
    exec_in_place(collector_image, launch->arguments, launch->environment);
    return 1;
}

/* A system may also forbid running a file in memory. */
static int start_collector(struct launch *launch) {
    char *stack = launch->collector_stack + STACK_BYTES;
    if (launch->image >= 0) {
        int collector = clone(become_collector, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
        if (collector < 0 || !launch->error)
            return collector;
        kernel_call(SYS_wait4, collector);
        launch->error = 0;
    }
    return clone(become_collector_in_place, stack, SIGCHLD, launch);
}

/* Orphans go to PID 1 or a subreaper. Where that is the host, this process stays as the collector's
 * parent. It has no exit signal and never calls exec, so the host's wait() does not see it. */
static int be_parent_in_between(void *argument) {
    struct launch *launch = argument;
    kernel_call(SYS_setsid, 0);
    int collector = start_collector(launch);
    if (collector < 0) {
        launch->error = errno;
    } else if (launch->keeps_parent) {
        kernel_call(SYS_prctl, PR_SET_NAME, (long)"libprof-parent");
        kernel_call(SYS_chdir, (long)"/");
        closefrom(0);
        kernel_call(SYS_wait4, collector);
    }
    return 0;
}

static bool adopts_orphans(void) {
    int is_subreaper = 0;
    kernel_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, (long)&is_subreaper);
    return is_subreaper || getpid() == 1;
}

static bool collector_needs(const char *entry) {
    return settings_claim(entry) || !strncmp(entry, "TMPDIR=", strlen("TMPDIR=")) ||
           !strncmp(entry, "XDG_RUNTIME_DIR=", strlen("XDG_RUNTIME_DIR="));
}

static void run_launch(struct launch *launch) {
    /* The children share this memory, so none of the host's handlers may run in them. */
    uint64_t mask = 0;
    block_all_signals(&mask);
    launch->keeps_parent = adopts_orphans();
    int parent = clone(be_parent_in_between, launch->parent_stack + STACK_BYTES,
                       launch->keeps_parent ? 0 : CLONE_VM | CLONE_VFORK, launch);
    if (parent < 0)
        launch->error = errno;
    else if (!launch->keeps_parent)
        kernel_call(SYS_wait4, parent, 0, __WCLONE);
    restore_signals(mask);
}

/* After unshare or setns. Older kernels do not name a namespace that has no process yet. */
static bool children_get_other_pid_namespace(void) {
    char own[64] = "", for_children[64] = "";
    return readlink("/proc/self/ns/pid", own, sizeof own - 1) > 0 &&
           (readlink("/proc/self/ns/pid_for_children", for_children, sizeof own - 1) > 0 ||
            errno == ENOENT) &&
           strcmp(own, for_children) != 0;
}

static bool hard_limit_is_below(int resource, rlim_t least) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_max < least;
}

const char *collector_obstacle(void) {
    if (hard_limit_is_below(RLIMIT_NOFILE, 16))
        return "the collector needs `ulimit -n` to be 16 or more";
    if (hard_limit_is_below(RLIMIT_AS, 16000 << 10))
        return "the collector needs `ulimit -v` to be 16000 or more";
    if (children_get_other_pid_namespace())
        return "it starts its children in another PID namespace, where the collector cannot work; "
               "try `unshare --fork`";
    return NULL;
}

bool collector_launch(int listener, char *const *environment, char *tree_entry) {
    struct launch *launch = map_memory(sizeof *launch);
    if (!launch) {
        errno = ENOMEM;
        return false;
    }
    char listener_text[16];
    snprintf(listener_text, sizeof listener_text, "%d", listener);
    launch->arguments[0] = "libprof-collector";
    launch->arguments[1] = listener_text;
    launch->environment[0] = tree_entry;
    for (size_t count = 1; *environment && count <= MOST_VARIABLES; environment++)
        if (collector_needs(*environment))
            launch->environment[count++] = *environment;

    launch->image = memory_file_create("libprof-collector", collector_image,
                                       collector_image_end - collector_image);
    run_launch(launch);
    if (launch->image >= 0)
        close(launch->image);
    int error = launch->error;
    unmap_memory(launch, sizeof *launch);
    errno = error;
    return !error;
}
