#include "preload/collector/base/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 64, LINE_SIZE = 256, STATUS_SIZE = 8192 };

const char *task_path(struct task task, const char *name, char path[TASK_PATH_SIZE]) {
    snprintf(path, TASK_PATH_SIZE, "/proc/%d/task/%d/%s", task.pid, task.tid, name);
    return path;
}

static int open_file(struct task task, const char *name) {
    char path[TASK_PATH_SIZE];
    return open(task_path(task, name, path), O_RDONLY | O_CLOEXEC);
}

static bool read_text(struct task task, const char *name, char *text, size_t room) {
    int fd = open_file(task, name);
    ssize_t size = fd < 0 ? -1 : read(fd, text, room - 1);
    if (fd >= 0)
        close(fd);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static bool read_line(struct task task, const char *name, char line[LINE_SIZE]) {
    return read_text(task, name, line, LINE_SIZE);
}

struct task_clocks task_read_clocks(struct task task) {
    char line[LINE_SIZE], *rest = line;
    read_line(task, "schedstat", line);
    struct task_clocks clocks;
    clocks.run_ns = strtoll(rest, &rest, 10);
    clocks.queued_ns = strtoll(rest, &rest, 10);
    clocks.turns = strtoull(rest, &rest, 10);
    return clocks;
}

uint64_t task_read_wakings(struct task task) {
    static const char key[] = "\nvoluntary_ctxt_switches:";
    char text[STATUS_SIZE];
    const char *line = read_text(task, "status", text, sizeof text) ? strstr(text, key) : NULL;
    return line ? strtoull(line + strlen(key), NULL, 10) + 1 : 0;
}

enum task_state task_read_state(struct task task) {
    char line[LINE_SIZE];
    const char *name_end = read_line(task, "stat", line) ? strrchr(line, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") R") || strchr("ZX", name_end[2]))
        return TASK_GONE;
    return name_end[2] == 'R'          ? TASK_RUNNING
           : strchr("Tt", name_end[2]) ? TASK_STOPPED
                                       : TASK_BLOCKED;
}

/* The line is "running", "-1 SP PC", or "CALL ARGUMENT... SP PC" with six arguments. */
struct task_position task_read_position(struct task task) {
    char line[LINE_SIZE], *rest = line;
    if (!read_line(task, "syscall", line))
        return (struct task_position){.state = task_read_state(task)};
    if (*line == 'r')
        return (struct task_position){.state = TASK_RUNNING};
    struct task_position position = {TASK_BLOCKED, true, .call = strtol(rest, &rest, 10)};
    for (size_t i = 0; position.call >= 0 && i < 6; i++) {
        uint64_t argument = strtoull(rest, &rest, 16);
        if (i < sizeof position.arguments / sizeof *position.arguments)
            position.arguments[i] = argument;
    }
    position.sp = strtoull(rest, &rest, 16);
    position.pc = strtoull(rest, &rest, 16);
    return position.sp ? position : (struct task_position){.state = task_read_state(task)};
}

bool task_read_name(struct task task, char name[THREAD_NAME_SIZE]) {
    char line[LINE_SIZE];
    if (!read_line(task, "comm", line))
        return false;
    memset(name, 0, THREAD_NAME_SIZE);
    snprintf(name, THREAD_NAME_SIZE, "%.*s", (int)strlen(line) - 1, line);
    return true;
}

int task_open_memory(struct task task) {
    return open_file(task, "mem");
}

static const char *folder_of(pid_t pid, char path[PATH_SIZE]) {
    snprintf(path, PATH_SIZE, "/proc/%d/task", pid);
    return path;
}

size_t task_count(pid_t pid) {
    char path[PATH_SIZE];
    struct stat folder;
    return stat(folder_of(pid, path), &folder) == 0 && folder.st_nlink > 2 ? folder.st_nlink - 2
                                                                           : 0;
}

void task_list(pid_t pid, void (*found)(void *context, pid_t tid), void *context) {
    char path[PATH_SIZE];
    DIR *folder = opendir(folder_of(pid, path));
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            found(context, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}
