#include "cli/doctor/child.h"

#include "cli/report/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_NOT_FOUND = 127, PATIENCE_S = 30 };

static _Noreturn void become(const char *const *command, bool (*prepare)(const void *context),
                             const void *context, int output_fd) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output_fd, STDOUT_FILENO);
    dup2(output_fd, STDERR_FILENO);
    if (prepare && !prepare(context))
        _exit(EXIT_FAILURE);
    alarm(PATIENCE_S); /* It outlasts the exec. */
    execvp(command[0], (char *const *)command);
    int error = errno;
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", command[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_FAILURE);
}

void child_run(struct child *child, const char *const *command,
               bool (*prepare)(const void *context), const void *context) {
    *child = (struct child){0};
    FILE *output = tool_scratch_file();
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0)
        become(command, prepare, context, fileno(output));
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) != pid) {
        snprintf(child->output, sizeof child->output, "cannot fork: %s", strerror(errno));
    } else if (WIFSIGNALED(status)) {
        snprintf(child->output, sizeof child->output, "it ended by a signal: %s",
                 WTERMSIG(status) == SIGALRM ? "it took too long" : strsignal(WTERMSIG(status)));
    } else {
        child->succeeded = WEXITSTATUS(status) == 0;
        if (pread(fileno(output), child->output, sizeof child->output - 1, 0) <= 0)
            snprintf(child->output, sizeof child->output, "it gave no reason");
        /* The loader has the same status for a library that it cannot find. */
        child->is_missing =
            WEXITSTATUS(status) == EXIT_NOT_FOUND && strstr(child->output, "cannot run");
    }
    fclose(output);
}

char *child_line(const struct child *child, const char *prefix) {
    size_t skipped = strlen(prefix);
    for (const char *line = child->output; *line;) {
        size_t length = strcspn(line, "\n");
        if (!strncmp(line, prefix, skipped))
            return xstrndup(line + skipped, length - skipped);
        line += length + (line[length] == '\n');
    }
    return NULL;
}
