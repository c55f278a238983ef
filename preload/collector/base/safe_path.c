#include "preload/collector/base/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC };

bool is_foreign_link(int folder, const char *name) {
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode) &&
           status.st_uid != geteuid() && status.st_uid != 0;
}

/* Closes `parent`. */
static int descend(int parent, const char *name, bool creates) {
    int folder = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
    if (folder < 0 && errno == ENOENT && creates &&
        (mkdirat(parent, name, 0777) == 0 || errno == EEXIST))
        folder = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
    if (folder < 0 && errno == ENOTDIR) {
        if (is_foreign_link(parent, name))
            errno = EACCES;
        else
            folder = openat(parent, name, FOLDER_FLAGS);
    }
    int error = errno;
    close(parent);
    errno = error;
    return folder;
}

int safe_open_folder(const char *path, bool creates) {
    char *copy = xstrdup(path), *rest = copy;
    int folder = open("/", FOLDER_FLAGS);
    while (rest && folder >= 0) {
        const char *name = strsep(&rest, "/");
        if (*name)
            folder = descend(folder, name, creates);
    }
    free(copy);
    return folder;
}

int safe_open_parent(const char *path, bool creates, const char **name) {
    *name = lbasename(path);
    char *parent_path = xstrndup(path, *name - path);
    int parent = safe_open_folder(parent_path, creates);
    free(parent_path);
    return parent;
}

int safe_open_private_folder(const char *path) {
    const char *name;
    int parent = safe_open_parent(path, false, &name);
    if (parent < 0)
        return -1;
    if (mkdirat(parent, name, 0700) && errno != EEXIST) {
        close(parent);
        return -1;
    }
    int folder = descend(parent, name, false);
    struct stat status;
    if (folder >= 0 &&
        (fstat(folder, &status) || status.st_uid != geteuid() || status.st_mode & 0077)) {
        close(folder);
        errno = EACCES;
        return -1;
    }
    return folder;
}
