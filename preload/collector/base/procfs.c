#include "preload/collector/base/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

typedef enum answer task_question(const char *task_folder, const struct stat *file);

bool procfs_is_ours(void) {
    char pid[16] = "";
    return readlink("/proc/self", pid, sizeof pid - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}

/* The main thread shows nothing once it has ended, so the others are asked until one knows. */
static enum answer ask_tasks(pid_t pid, task_question *question, const struct stat *file) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = procfs_is_ours() ? opendir(path) : NULL;
    if (!tasks)
        return ANSWER_UNKNOWN;
    enum answer answer = ANSWER_UNKNOWN;
    int asked = 0;
    for (struct dirent *task; answer == ANSWER_UNKNOWN && asked < 2 && (task = readdir(tasks));) {
        if (task->d_name[0] == '.')
            continue;
        snprintf(path, sizeof path, "/proc/%d/task/%s", pid, task->d_name);
        answer = question(path, file);
        asked++;
    }
    closedir(tasks);
    return answer;
}

static enum answer task_maps_file(const char *task_folder, const struct stat *file) {
    char path[PATH_MAX], wanted[64], *line = NULL;
    snprintf(path, sizeof path, "%s/maps", task_folder);
    snprintf(wanted, sizeof wanted, " %02x:%02x %lu ", major(file->st_dev), minor(file->st_dev),
             (unsigned long)file->st_ino);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return ANSWER_UNKNOWN;
    enum answer answer = ANSWER_UNKNOWN;
    for (size_t capacity = 0; answer != ANSWER_YES && getline(&line, &capacity, maps) > 0;)
        answer = strstr(line, wanted) ? ANSWER_YES : ANSWER_NO;
    free(line);
    fclose(maps);
    return answer;
}

static enum answer task_has_stderr(const char *task_folder, const struct stat *file) {
    char path[PATH_MAX];
    struct stat found;
    snprintf(path, sizeof path, "%s/fd/2", task_folder);
    if (stat(path, &found) == 0)
        return found.st_dev == file->st_dev && found.st_ino == file->st_ino ? ANSWER_YES
                                                                            : ANSWER_NO;
    int error = errno;
    snprintf(path, sizeof path, "%s/exe", task_folder);
    return error == ENOENT && access(path, F_OK) == 0 ? ANSWER_NO : ANSWER_UNKNOWN;
}

enum answer procfs_maps_file(pid_t pid, const struct stat *file) {
    return ask_tasks(pid, task_maps_file, file);
}

enum answer procfs_has_stderr(pid_t pid, const struct stat *file) {
    return ask_tasks(pid, task_has_stderr, file);
}
