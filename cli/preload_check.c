#include "cli/preload_check.h"

#include <elf.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char built_for_musl[] = "it is built for musl, and libprof.so needs glibc";

static char *find_program(const char *command) {
    if (strchr(command, '/'))
        return xstrdup(command);
    const char *search = getenv("PATH");
    char *folders = xstrdup(search ? search : "/bin:/usr/bin"), *rest = folders, *path = NULL;
    while (rest && !path) {
        const char *folder = strsep(&rest, ":");
        path = concat(*folder ? folder : ".", "/", command, NULL);
        if (access(path, X_OK)) {
            free(path);
            path = NULL;
        }
    }
    free(folders);
    return path;
}

static bool gains_privileges(const char *path) {
    struct stat file;
    struct statvfs volume;
    if (stat(path, &file) || (statvfs(path, &volume) == 0 && volume.f_flag & ST_NOSUID))
        return false;
    return (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
           (file.st_mode & S_ISGID && file.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static const char *elf_obstacle(int fd, const char *path) {
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !strncmp(lbasename(path), "ld-linux", strlen("ld-linux")) ||
        !strcmp(lbasename(path), "ld.so"))
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "it is a 32-bit program";
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        char loader[256] = "";
        if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return NULL;
        if (segment.p_type != PT_INTERP)
            continue;
        bool is_musl = pread(fd, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0 &&
                       strstr(loader, "ld-musl");
        return is_musl ? built_for_musl : NULL;
    }
    return "it is statically linked, so it loads no libraries";
}

struct preload_obstacle preload_obstacle(const char *command) {
    char *path = find_program(command);
    if (!path)
        return (struct preload_obstacle){0};
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const char *obstacle = fd < 0 ? NULL : elf_obstacle(fd, path);
    if (!obstacle && gains_privileges(path))
        obstacle = "it is setuid, setgid or has capabilities, so the loader ignores LD_PRELOAD";
    if (fd >= 0)
        close(fd);
    free(path);
    return (struct preload_obstacle){obstacle, obstacle == built_for_musl};
}
