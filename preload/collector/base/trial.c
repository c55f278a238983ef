#include "preload/collector/base/trial.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The result takes the place of stdout. Its size goes first. */
static bool do_job(trial_job *job, const void *context, int result_fd) {
    prctl(PR_SET_DUMPABLE, 0);
    dup2(STDIN_FILENO, STDERR_FILENO);
    dup2(result_fd, STDOUT_FILENO);
    close(result_fd);
    size_t size;
    uint8_t *bytes = job(context, &size);
    return fwrite(&size, sizeof size, 1, stdout) && fwrite(bytes, size, 1, stdout) &&
           !fflush(stdout);
}

static uint8_t *read_result(FILE *result, size_t *size) {
    uint8_t *bytes = fread(size, sizeof *size, 1, result) ? malloc(*size) : NULL;
    if (bytes && fread(bytes, *size, 1, result))
        return bytes;
    free(bytes);
    return NULL;
}

uint8_t *trial_run(trial_job *job, const void *context, size_t *size) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return job(context, size);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        _exit(!do_job(job, context, ends[1]));
    }
    close(ends[1]);
    FILE *result = fdopen(ends[0], "r");
    uint8_t *bytes = result ? read_result(result, size) : NULL;
    if (result)
        fclose(result);
    else
        close(ends[0]);
    if (child < 0)
        return job(context, size);
    waitpid(child, NULL, 0);
    return bytes;
}
