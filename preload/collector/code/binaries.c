#include "preload/collector/code/binaries.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/code/call_frames.h"
#include "proto/format.h"

#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VDSO_PATH "[vdso]"

/* A build runs the same few programs again and again. */
enum { MOST_IDLE_BINARIES = 64 };

static struct binary *binaries; /* Newest first. */
static size_t idle_count;

/* Takes over `path`. A host chose it, so it may be a device or a FIFO. */
static int open_if_right(char *path, const char *build_id, struct stat *file) {
    int fd = stat(path, file) == 0 && S_ISREG(file->st_mode)
                 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                 : -1;
    free(path);
    if (fd >= 0 && !object_file_matches(fd, build_id)) {
        close(fd);
        return -1;
    }
    return fd;
}

/* The kernel's links lead to the very file that is mapped, but need the host alive, and map_files
 * needs privilege. The host's root comes before ours because it may be in a chroot. */
static int open_module(const struct module_record *module, pid_t pid, struct stat *file) {
    const char *id = module->build_id;
    const struct code_segment *code = &module->segments[0];
    int fd =
        open_if_right(formatted("/proc/%d/map_files/%llx-%llx", pid,
                                (unsigned long long)code->start, (unsigned long long)code->limit),
                      id, file);
    if (fd < 0 && module->role == MODULE_PROGRAM && *id)
        fd = open_if_right(formatted("/proc/%d/exe", pid), id, file);
    if (fd < 0)
        fd = open_if_right(formatted("/proc/%d/root%s", pid, module->path), id, file);
    return fd >= 0 ? fd : open_if_right(xstrdup(module->path), id, file);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

struct binary *binary_use(struct binary *binary) {
    idle_count -= !binary->users++;
    return binary;
}

/* With a NULL `file`, any found file of this build id will do. */
static struct binary *find(const char *path, const char *build_id, const struct stat *file) {
    for (struct binary *binary = binaries; binary; binary = binary->next)
        if (!strcmp(binary->build_id, build_id) && !strcmp(binary->path, path) &&
            (file ? is_same_file(file, &binary->file) : binary->was_found))
            return binary_use(binary);
    return NULL;
}

struct binary *binary_get(const struct module_record *module, pid_t pid) {
    bool is_vdso = module->role == MODULE_VDSO;
    const char *path = is_vdso ? VDSO_PATH : module->path;
    struct binary *binary =
        is_vdso || *module->build_id ? find(path, module->build_id, NULL) : NULL;
    if (binary)
        return binary;
    struct stat file;
    int fd = is_vdso ? -1 : open_module(module, pid, &file);
    if (fd < 0)
        file = (struct stat){0};
    if ((binary = find(path, module->build_id, &file))) {
        if (fd >= 0)
            close(fd);
        return binary;
    }
    bool is_on_disk = fd >= 0;
    fd = budget_keep_descriptor(fd, DESCRIPTOR_WANTED);
    binary = XNEW(struct binary);
    *binary = (struct binary){.path = xstrdup(path),
                              .object = is_vdso ? object_open_vdso()
                                                : object_open(fd, path, module->build_id),
                              .is_deferred = is_on_disk && fd < 0,
                              .users = 1,
                              .was_found = is_vdso || is_on_disk,
                              .file = file,
                              .borrowed_fd = fd,
                              .next = binaries};
    memcpy(binary->build_id, module->build_id, sizeof binary->build_id);
    return binaries = binary;
}

void binary_release(struct binary *binary) {
    if (--binary->users || ++idle_count <= MOST_IDLE_BINARIES)
        return;
    struct binary **oldest_idle = NULL;
    for (struct binary **link = &binaries; *link; link = &(*link)->next)
        if (!(*link)->users)
            oldest_idle = link;
    if (!oldest_idle)
        return;
    binary = *oldest_idle;
    *oldest_idle = binary->next;
    idle_count--;
    object_close(binary->object);
    call_frames_close(binary->call_frames);
    free(binary->path);
    free(binary);
}

static void replace_object(struct binary *binary, int fd) {
    object_close(binary->object);
    binary->object = object_open(fd, binary->path, binary->build_id);
}

static int open_again(const struct binary *binary) {
    struct stat file;
    int fd = open_if_right(xstrdup(binary->path), binary->build_id, &file);
    if (fd < 0 || *binary->build_id || is_same_file(&file, &binary->file))
        return fd;
    close(fd);
    return -1;
}

void binary_begin_reading(struct binary *binary) {
    if (binary->is_deferred && binary->is_sampled)
        replace_object(binary, open_again(binary));
}

void binary_end_reading(struct binary *binary) {
    if (binary->is_deferred)
        replace_object(binary, -1);
}

static int copy_descriptor(const struct binary *binary) {
    struct stat file;
    int fd = fcntl(binary->borrowed_fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0 || (fstat(fd, &file) == 0 && is_same_file(&file, &binary->file)))
        return fd;
    close(fd);
    return -1;
}

int binary_open_file(const struct binary *binary) {
    return binary->is_deferred ? open_again(binary) : copy_descriptor(binary);
}

struct call_frames *binary_call_frames(struct binary *binary) {
    if (!binary->call_frames)
        binary->call_frames = !strcmp(binary->path, VDSO_PATH)
                                  ? call_frames_open_vdso()
                                  : call_frames_open(binary_open_file(binary));
    return binary->call_frames;
}

struct binary *binary_take_unprepared(void) {
    for (struct binary *binary = binaries; binary; binary = binary->next) {
        if (binary->is_sampled && !binary->is_prepared && !binary->is_deferred && binary->users) {
            binary->is_prepared = true;
            return binary_use(binary);
        }
    }
    return NULL;
}
