#include "preload/collector/base/process_status.h"

#include "preload/channel/statm.h"
#include "proto/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void prefer_live_thread(void *context, pid_t tid) {
    struct task *task = context, other = {task->pid, tid};
    if (task->tid == task->pid && task_read_state(other) != TASK_GONE)
        *task = other;
}

static struct task live_task(pid_t pid) {
    struct task task = {pid, pid};
    if (task_read_state(task) == TASK_GONE)
        task_list(pid, prefer_live_thread, &task);
    return task;
}

static bool take_number(char **text, int64_t *number) {
    char *start = *text;
    *number = strtoll(start, text, 10);
    return *text != start;
}

/* Of a list such as 0-3,8. */
static int64_t count_cpus(char *text) {
    int64_t count = 0;
    for (int64_t first, last; take_number(&text, &first); text += *text == ',') {
        last = *text == '-' ? strtoll(text + 1, &text, 10) : first;
        count += last - first + 1;
    }
    return count;
}

static void take_line(struct process_status *status, const char *key, char *text) {
    const struct {
        const char *key;
        int64_t *value, unit;
    } amounts[] = {
        {"Threads", &status->threads, 1},
        {"VmRSS", &status->resident_bytes, 1024},
        {"VmHWM", &status->peak_resident_bytes, 1024},
        {"VmSize", &status->virtual_bytes, 1024},
        {"VmSwap", &status->swapped_bytes, 1024},
    };
    int64_t number;
    for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
        if (!strcmp(key, amounts[i].key) && take_number(&text, &number))
            *amounts[i].value = number * amounts[i].unit;
    if (!strcmp(key, "PPid")) {
        status->parent_pid = strtol(text, NULL, 10);
    } else if (!strcmp(key, "Uid")) {
        status->uid = strtoul(text, &text, 10);
        status->effective_uid = strtoul(text, NULL, 10);
    } else if (!strcmp(key, "Gid")) {
        status->gid = strtoul(text, &text, 10);
        status->effective_gid = strtoul(text, NULL, 10);
    } else if (!strcmp(key, "Groups")) {
        while (take_number(&text, &number))
            ARRAY_APPEND(status->groups, status->group_count, number);
    } else if (!strcmp(key, "NStgid")) { /* The innermost namespace's comes last. */
        while (take_number(&text, &number))
            status->own_pid = number;
    } else if (!strcmp(key, "Cpus_allowed_list")) {
        status->cpus = count_cpus(text);
    }
}

bool process_status_read(pid_t pid, struct process_status *status) {
    *status = (struct process_status){.task = live_task(pid), .own_pid = pid};
    char path[TASK_PATH_SIZE], *line = NULL;
    FILE *file = fopen(task_path(status->task, "status", path), "re");
    if (!file)
        return false;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        char *text = line;
        const char *key = strsep(&text, ":");
        if (text)
            take_line(status, key, text);
    }
    free(line);
    fclose(file);
    if (!status->virtual_bytes)
        process_status_clear(status);
    return status->virtual_bytes;
}

void process_status_clear(struct process_status *status) {
    free(status->groups);
    *status = (struct process_status){0};
}

int64_t process_anonymous_bytes(pid_t pid) {
    char path[TASK_PATH_SIZE], text[STATM_TEXT_SIZE] = "";
    FILE *file = fopen(task_path(live_task(pid), "statm", path), "re");
    if (!file)
        return FIGURE_UNKNOWN;
    bool is_read = fgets(text, sizeof text, file);
    fclose(file);
    return is_read ? statm_anonymous_bytes(text) : FIGURE_UNKNOWN;
}
