#include "preload/collector/base/log.h"

#include "preload/collector/base/caller.h"
#include "preload/collector/base/run.h"
#include "preload/collector/base/safe_path.h"
#include "preload/control/text.h"
#include "proto/format.h"

#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_MS = 200 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stat stream;
static bool is_awaited, is_clogged;

static int open_log_file(const char *setting) {
    char *path = run_absolute_path(setting);
    const char *name;
    int folder = safe_open_parent(path, true, &name), fd = -1;
    if (folder >= 0 && is_foreign_link(folder, name))
        errno = EACCES;
    else if (folder >= 0)
        fd = openat(folder, name, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, 0600);
    if (fd < 0)
        log_say("cannot open the log %s: %s; using stderr", path, strerror(errno));
    if (folder >= 0)
        close(folder);
    free(path);
    return fd;
}

void log_open(void) {
    const char *setting = run.settings.log;
    if (!strcmp(setting, "off")) {
        log_close();
        return;
    }
    int fd = strcmp(setting, "stderr") ? open_log_file(setting) : -1;
    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
    is_awaited = fstat(STDERR_FILENO, &stream) == 0 &&
                 (S_ISFIFO(stream.st_mode) || S_ISSOCK(stream.st_mode) || isatty(STDERR_FILENO));
}

/* The host shares this open file, so it cannot be made non-blocking. */
static void write_line(const char *line, size_t length) {
    pthread_mutex_lock(&lock);
    while (length) {
        struct pollfd writable = {.fd = STDERR_FILENO, .events = POLLOUT};
        is_clogged = poll(&writable, 1, is_clogged ? 0 : PATIENCE_MS) != 1;
        ssize_t written =
            is_clogged ? -1 : write(STDERR_FILENO, line, length < PIPE_BUF ? length : PIPE_BUF);
        if (written <= 0)
            break;
        line += written;
        length -= written;
    }
    pthread_mutex_unlock(&lock);
}

void log_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = vformatted(format, arguments), *line;
    va_end(arguments);
    size_t length;
    FILE *out = open_memstream(&line, &length);
    if (out) {
        fputs("libprof: ", out);
        text_print(out, text);
        fputc('\n', out);
        fclose(out);
        write_line(line, length);
        free(line);
    }
    free(text);
}

/* Why files could not be written is not among the lines: it has been logged, and only once. */
static void log_reply(struct caller *caller, const struct reply *reply) {
    (void)caller;
    for (size_t i = 0; i < reply->count; i++)
        if (reply->entries[i].part == REPLY_SAY)
            log_say("%s", reply->entries[i].value);
}

struct caller log_caller = {.answer = log_reply};

const struct stat *log_awaited_stream(void) {
    return is_awaited ? &stream : NULL;
}

/* The number stays taken, so that nothing that is opened later gets a library's complaints. */
void log_close(void) {
    is_awaited = false;
    dup2(STDOUT_FILENO, STDERR_FILENO);
}
