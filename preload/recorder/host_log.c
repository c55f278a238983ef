#include "preload/recorder/host_log.h"

#include "preload/recorder/kernel.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *log_setting = "off";
static struct stat first_stderr;

void host_log_open(const char *destination) {
    log_setting = destination;
    kernel_call(SYS_fstat, STDERR_FILENO, (long)&first_stderr);
}

/* A daemon may have reused the number for a file of its own. */
static bool stderr_is_unchanged(void) {
    struct stat now = {0};
    return kernel_call(SYS_fstat, STDERR_FILENO, (long)&now) == 0 &&
           now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino;
}

/* A closed pipe or a file over its size limit raises a signal, which the host must not get. */
static void write_harmlessly(long fd, const char *line, size_t length) {
    uint64_t raised = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ), mask;
    if (!change_signal_mask(SIG_BLOCK, &raised, &mask))
        return;
    if (kernel_call(SYS_write, fd, (long)line, length) < 0)
        kernel_call(SYS_rt_sigtimedwait, (long)&raised, 0, (long)&(struct timespec){0},
                    sizeof raised);
    restore_signals(mask);
}

void host_log(const char *format, ...) {
    char line[400] = "libprof: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if (line[length] < ' ' || line[length] > '~')
            line[length] = '?';
    line[length++] = '\n';

    if (!strcmp(log_setting, "stderr")) {
        if (stderr_is_unchanged())
            write_harmlessly(STDERR_FILENO, line, length);
    } else if (strcmp(log_setting, "off") != 0) {
        long fd = kernel_call(
            SYS_openat, AT_FDCWD, (long)log_setting,
            O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY, 0600);
        if (fd < 0)
            return;
        write_harmlessly(fd, line, length);
        kernel_call(SYS_close, fd);
    }
}
