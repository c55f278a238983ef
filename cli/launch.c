#include "cli/launch.h"

#include "cli/complain.h"
#include "cli/install_paths.h"
#include "preload/control/settings.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libprof.so"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* Beside prof, as in a build folder, or where it is installed, under whichever prefix. */
static char *find_library_folder(void) {
    char *own_path = realpath("/proc/self/exe", NULL), *folder = NULL;
    if (own_path)
        *strrchr(own_path, '/') = '\0';
    char *candidates[] = {concat(own_path ? own_path : ".", NULL),
                          concat(own_path ? own_path : ".", "/" BINDIR_TO_LIBDIR, NULL),
                          xstrdup(LIBDIR)};
    for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
        char *path = concat(candidates[i], "/" LIBRARY, NULL);
        if (!folder && access(path, R_OK) == 0)
            folder = realpath(candidates[i], NULL);
        free(path);
        free(candidates[i]);
    }
    free(own_path);
    return folder;
}

static void prepend_to_variable(const char *name, const char *entry) {
    const char *rest = getenv(name);
    char *value = concat(entry, rest && *rest ? ":" : "", rest ? rest : "", NULL);
    setenv(name, value, 1);
    free(value);
}

bool launch_set_preload(bool with_jemalloc) {
    char *folder = find_library_folder();
    if (!folder)
        return complain("cannot find " LIBRARY " beside prof or in " LIBDIR);
    if (with_jemalloc)
        prepend_to_variable("LD_PRELOAD", "libjemalloc.so.2");
    /* LD_PRELOAD has no way to quote a space. */
    char *path = strchr(folder, ' ') ? xstrdup(LIBRARY) : concat(folder, "/" LIBRARY, NULL);
    if (strchr(folder, ' '))
        prepend_to_variable("LD_LIBRARY_PATH", folder);
    prepend_to_variable("LD_PRELOAD", path);
    unsetenv(TREE_VARIABLE);
    free(path);
    free(folder);
    return true;
}

static int wait_passing_signals_on(pid_t child, const sigset_t *watched) {
    for (;;) {
        int status;
        pid_t ended = waitpid(child, &status, WNOHANG);
        if (ended)
            return ended < 0           ? EXIT_FAILURE
                   : WIFEXITED(status) ? WEXITSTATUS(status)
                                       : EXIT_SIGNALLED + WTERMSIG(status);
        /* What comes from the terminal has reached the whole process group already. */
        siginfo_t info;
        if (sigwaitinfo(watched, &info) > 0 && info.si_signo != SIGCHLD &&
            info.si_code != SI_KERNEL)
            kill(child, info.si_signo);
    }
}

struct launch_outcome launch(char **command, void (*started)(pid_t pid, void *context),
                             void *context) {
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t watched, mask;
    sigemptyset(&watched);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        sigaddset(&watched, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, &mask);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    struct launch_outcome outcome = {0};
    int error = posix_spawnp(&outcome.pid, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    if (error) {
        complain("cannot run %s: %s", command[0], strerror(error));
        outcome = (struct launch_outcome){0, error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN};
    } else {
        started(outcome.pid, context);
        outcome.exit_status = wait_passing_signals_on(outcome.pid, &watched);
    }
    /* A signal that ended the program must not also end prof before its report. */
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return outcome;
}
