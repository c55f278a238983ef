#include "cli/serve/http/live_code.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/report/binary.h"
#include "proto/array.h"
#include "proto/format.h"

struct mapped_file {
    char *identity; /* Device, inode and path, as /proc/PID/maps has them. */
    struct elf_file *elf;
    struct object *object; /* NULL if it cannot be read. */
};

struct code_range {
    uint64_t start, limit, load_bias;
    struct object *object;
};

struct live_code {
    struct mapped_file *files;
    struct code_range *ranges;
    size_t file_count, range_count;
};

struct live_code *live_code_create(void) {
    return XCNEW(struct live_code);
}

void live_code_destroy(struct live_code *code) {
    for (size_t i = 0; i < code->file_count; i++) {
        free(code->files[i].identity);
        elf_file_close(code->files[i].elf);
        object_close(code->files[i].object);
    }
    free(code->files);
    free(code->ranges);
    free(code);
}

/* A library that was replaced is listed as "PATH (deleted)", so its successor is not opened. */
static struct elf_file *open_mapped(pid_t pid, const char *path, bool is_executable) {
    char *way =
        formatted("/proc/%d/%s%s", pid, is_executable ? "exe" : "root", is_executable ? "" : path);
    struct stat status;
    bool is_regular = stat(way, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_regular ? open(way, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    free(way);
    return fd < 0 ? NULL : elf_file_open(fd);
}

static struct mapped_file find_file(struct live_code *code, pid_t pid, const char *identity,
                                    const char *path, bool is_executable) {
    for (size_t i = 0; i < code->file_count; i++)
        if (!strcmp(code->files[i].identity, identity))
            return code->files[i];
    struct mapped_file file = {xstrdup(identity), open_mapped(pid, path, is_executable), NULL};
    if (file.elf)
        file.object = binary_open_object(&(struct binary_file){(char *)path, file.elf}, path);
    ARRAY_APPEND(code->files, code->file_count, file);
    return file;
}

/* `line` is "START-LIMIT PERMISSIONS OFFSET DEVICE INODE PATH". */
static void add_mapping(struct live_code *code, pid_t pid, char *line, const char *executable) {
    struct profile_mapping mapping = {.start = strtoull(strsep(&line, "-"), NULL, 16)};
    mapping.limit = strtoull(line, &line, 16);
    bool is_code = line[strlen(" rw")] == 'x';
    mapping.file_offset = strtoull(line + strlen(" rwxp"), &line, 16);
    const char *path = strchr(line, '/');
    if (!is_code || !path)
        return;
    bool is_executable = !strcmp(path, executable), has_code;
    struct mapped_file file = find_file(code, pid, line, path, is_executable);
    uint64_t bias;
    if (!file.object || !binary_find_load_bias(file.elf, &mapping, &bias, &has_code))
        return;
    struct code_range loaded = {mapping.start, mapping.limit, bias, file.object},
                      linked = {mapping.start - bias, mapping.limit - bias, 0, file.object};
    ARRAY_APPEND(code->ranges, code->range_count, loaded);
    if (is_executable)
        ARRAY_APPEND(code->ranges, code->range_count, linked);
}

void live_code_switch_to(struct live_code *code, pid_t pid) {
    code->range_count = 0;
    char path[32], executable[PATH_MAX] = "", *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (readlink(path, executable, sizeof executable - 1) < 0)
        return;
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        add_mapping(code, pid, line, executable);
    }
    free(line);
    fclose(maps);
}

const char *live_code_name(struct live_code *code, uint64_t address) {
    for (size_t i = 0; i < code->range_count; i++) {
        const struct code_range *range = &code->ranges[i];
        struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
        if (address >= range->start && address < range->limit &&
            object_describe_code(range->object, address - range->load_bias, false, frames))
            return frames->name;
    }
    return NULL;
}
