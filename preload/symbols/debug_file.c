#include "preload/symbols/debug_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

struct wanted_file {
    const char *build_id;
    uint32_t checksum;               /* Counts only when there is no build id. */
    const struct elf_file *referrer; /* It has the same build id, but is not what is wanted. */
};

bool debug_file_has_dwarf(const struct elf_file *file) {
    return elf_file_section_named(file, ".debug_info").handle ||
           elf_file_section_named(file, ".zdebug_info").handle;
}

static bool has_checksum(int fd, uint32_t expected) {
    unsigned char block[16384];
    uLong checksum = crc32(0, NULL, 0);
    ssize_t size;
    for (off_t offset = 0; (size = pread(fd, block, sizeof block, offset)) > 0; offset += size)
        checksum = crc32(checksum, block, size);
    return size == 0 && checksum == expected;
}

static bool is_wanted(const struct elf_file *file, const struct wanted_file *wanted) {
    if (wanted->referrer && file->status.st_dev == wanted->referrer->status.st_dev &&
        file->status.st_ino == wanted->referrer->status.st_ino)
        return false;
    if (wanted->build_id[0])
        return strcmp(file->build_id, wanted->build_id) == 0;
    return has_checksum(file->fd, wanted->checksum);
}

__attribute__((format(printf, 2, 3))) static struct elf_file *
try_path(const struct wanted_file *wanted, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct stat status;
    /* Opening a device or a FIFO could have effects, or block. */
    if (length >= PATH_MAX || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct elf_file *file = elf_file_open(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (file && is_wanted(file, wanted))
        return file;
    elf_file_close(file);
    return NULL;
}

static struct elf_file *try_build_id(const char *root, const struct wanted_file *wanted) {
    const char *id = wanted->build_id;
    if (strlen(id) <= 2 || id[strspn(id, "0123456789abcdef")] != '\0')
        return NULL;
    return try_path(wanted, "%s/.build-id/%.2s/%s.debug", root, id, id + 2);
}

static bool cut_last_part(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

/* The descriptor knows best: `path` may be relative to another process, or lead elsewhere now. */
static bool find_real_directory(const struct elf_file *file, const char *path,
                                char directory[PATH_MAX]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    ssize_t length = readlink(link, directory, PATH_MAX - 1);
    if (length > 0)
        directory[length] = '\0';
    else if (!path || !realpath(path, directory))
        return false;
    return cut_last_part(directory);
}

static struct elf_file *try_directory(const char *root, const struct wanted_file *wanted,
                                      const char *directory, const char *name) {
    struct elf_file *file = try_path(wanted, "%s/%s", directory, name);
    if (!file)
        file = try_path(wanted, "%s/.debug/%s", directory, name);
    if (!file)
        file = try_path(wanted, "%s%s/%s", root, directory, name);
    return file;
}

static struct elf_file *try_debuglink(const char *root, const struct elf_file *binary,
                                      const char *path, struct wanted_file wanted) {
    struct elf_section section = elf_file_section_named(binary, ".gnu_debuglink");
    struct cursor link = elf_file_read(binary, &section);
    const char *name = cursor_string(&link);
    cursor_take(&link, 3 - strlen(name) % 4);
    wanted.checksum = cursor_unsigned(&link, 4);
    if (link.failed)
        return NULL;

    char directory[PATH_MAX];
    struct elf_file *file = NULL;
    if (find_real_directory(binary, path, directory))
        file = try_directory(root, &wanted, directory, name);
    /* A package that installs into /lib files its debug link there, though /lib is /usr/lib. */
    snprintf(directory, sizeof directory, "%s", path);
    if (!file && path[0] == '/' && cut_last_part(directory))
        file = try_path(&wanted, "%s%s/%s", root, directory, name);
    return file;
}

struct elf_file *debug_file_find(const char *root, const struct elf_file *binary, const char *path,
                                 const char *build_id) {
    struct wanted_file wanted = {.build_id = build_id, .referrer = binary};
    struct elf_file *file = try_build_id(root, &wanted);
    return file || !binary ? file : try_debuglink(root, binary, path, wanted);
}

struct elf_file *debug_file_find_supplement(const char *root, const struct elf_file *file) {
    struct elf_section section = elf_file_section_named(file, ".gnu_debugaltlink");
    struct cursor link = elf_file_read(file, &section);
    const char *name = cursor_string(&link);
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_format_build_id(link, build_id);
    if (!build_id[0])
        return NULL;

    struct wanted_file wanted = {.build_id = build_id, .referrer = file};
    struct elf_file *supplement = NULL;
    char directory[PATH_MAX];
    if (name[0] == '/')
        supplement = try_path(&wanted, "%s", name);
    else if (find_real_directory(file, NULL, directory))
        supplement = try_path(&wanted, "%s/%s", directory, name);
    return supplement ? supplement : try_build_id(root, &wanted);
}
