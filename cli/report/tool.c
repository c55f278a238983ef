#include "cli/report/tool.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/complain.h"

FILE *tool_scratch_file(void) {
    FILE *file = fdopen(memfd_create("prof", MFD_CLOEXEC), "w+");
    if (!file) {
        complain("cannot make a scratch file: %s", strerror(errno));
        exit(EXIT_FAILURE);
    }
    return file;
}

static bool complain_of_failure(const char *program, FILE *errors) {
    char first_line[300] = "it gave no reason";
    rewind(errors);
    if (fgets(first_line, sizeof first_line, errors))
        first_line[strcspn(first_line, "\n")] = '\0';
    return complain("%s failed: %s", program, first_line);
}

bool tool_run(const char *const *command, const char *package, FILE *input, FILE *output) {
    FILE *errors = tool_scratch_file();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input) {
        rewind(input);
        posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    }
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(errors), STDERR_FILENO);
    pid_t pid;
    int error = posix_spawnp(&pid, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);

    int status = 0;
    if (error == ENOENT)
        complain("%s is not installed; it comes with: apt install %s", command[0], package);
    else if (error)
        complain("cannot run %s: %s", command[0], strerror(error));
    else
        waitpid(pid, &status, 0);
    bool is_done = !error && (status == 0 || complain_of_failure(command[0], errors));
    rewind(output);
    fclose(errors);
    return is_done;
}
