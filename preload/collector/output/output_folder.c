#include "preload/collector/output/output_folder.h"

#include "preload/collector/base/log.h"
#include "preload/collector/base/run.h"
#include "preload/collector/base/safe_path.h"
#include "preload/control/text.h"
#include "proto/format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_PARENT "libprof.out"

static char *run_name, *path;
static enum { CHOSEN_BY_USER, DEFAULT, FALLBACK } origin;
static bool has_been_made;

void output_folder_choose(const char *first_program, pid_t first_pid) {
    char program[FILE_NAME_PART_SIZE], when[32];
    text_to_file_name_part(program, first_program);
    struct tm calendar;
    time_t now = time(NULL);
    strftime(when, sizeof when, "%Y%m%d-%H%M%S", localtime_r(&now, &calendar));
    run_name = formatted("%s.%s.%d", program, when, first_pid);
    origin = *run.settings.dir ? CHOSEN_BY_USER : DEFAULT;
    char *relative =
        origin == DEFAULT ? concat(DEFAULT_PARENT "/", run_name, NULL) : xstrdup(run.settings.dir);
    path = run_absolute_path(relative);
    free(relative);
    for (char *end = path + strlen(path); end > path + 1 && end[-1] == '/';)
        *--end = '\0';
}

const char *output_folder_path(void) {
    return path;
}

static char *temporary_name(void) {
    return formatted(".libprof-%016" PRIx64 ".tmp", run.address.run_id);
}

static void point_latest_here(void) {
    const char *name;
    int parent = safe_open_parent(path, false, &name);
    if (parent < 0)
        return;
    struct stat status;
    bool is_users_own =
        fstatat(parent, "latest", &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISLNK(status.st_mode);
    char *temporary = temporary_name();
    if (!is_users_own && symlinkat(name, parent, temporary) == 0 &&
        renameat(parent, temporary, parent, "latest"))
        unlinkat(parent, temporary, 0);
    free(temporary);
    close(parent);
}

bool output_folder_fall_back(int error) {
    if (origin == FALLBACK)
        return false;
    char *name = formatted("libprof-%s.%08x", run_name, (unsigned)run.address.run_id);
    char *fallback = run_temporary_path(name);
    log_say("cannot write to %s: %s; using %s instead", path, strerror(error), fallback);
    free(name);
    free(path);
    path = fallback;
    origin = FALLBACK;
    has_been_made = false;
    return true;
}

static int open_writable(void) {
    int folder = origin == FALLBACK ? safe_open_private_folder(path) : safe_open_folder(path, true);
    if (folder >= 0 && faccessat(folder, ".", W_OK | X_OK, 0)) {
        close(folder);
        return -1;
    }
    return folder;
}

int output_folder_open(void) {
    bool was_removed = has_been_made && access(path, F_OK) && errno == ENOENT;
    int folder = open_writable();
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EMFILE; /* That may pass. */
    if (folder < 0 && !is_full && output_folder_fall_back(errno))
        folder = open_writable();
    else if (folder >= 0 && was_removed)
        log_say("%s had been removed, and was made again", path);
    if (folder >= 0 && origin == DEFAULT && (!has_been_made || was_removed))
        point_latest_here();
    has_been_made |= folder >= 0;
    return folder;
}

int output_folder_open_scratch(bool leaves_no_folder) {
    char *name = temporary_name(), *in_tmpdir = run_temporary_path(name);
    int folder = leaves_no_folder ? AT_FDCWD : output_folder_open(), fd = -1;
    const char *where = leaves_no_folder ? in_tmpdir : name;
    if (folder != -1)
        fd = openat(folder, where, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int error = errno;
    if (fd >= 0)
        unlinkat(folder, where, 0);
    if (folder >= 0)
        close(folder);
    free(name);
    free(in_tmpdir);
    errno = error;
    return fd;
}

static bool write_all(int fd, const struct spool *content) {
    fchmod(fd, 0600); /* Whatever the umask. */
    return spool_write_to(content, fd);
}

/* A file without a name leaves nothing behind if the collector is killed. Not every file system has
 * them, and naming one takes /proc. */
static bool write_unnamed_first(int folder, const char *name, const struct spool *content) {
    int fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    char *link = formatted("/proc/self/fd/%d", fd);
    bool is_written =
        write_all(fd, content) && linkat(AT_FDCWD, link, folder, name, AT_SYMLINK_FOLLOW) == 0;
    free(link);
    close(fd);
    return is_written;
}

static bool write_whole(int folder, const char *name, const struct spool *content) {
    if (write_unnamed_first(folder, name, content))
        return true;
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool is_written = write_all(fd, content);
    int error = errno;
    if (close(fd))
        return false;
    errno = error;
    return is_written;
}

/* Some file systems cannot rename without replacing. */
static bool publish(int folder, const char *temporary, const char *name) {
    return renameat2(folder, temporary, folder, name, RENAME_NOREPLACE) == 0 ||
           (errno != EEXIST && linkat(folder, temporary, folder, name, 0) == 0);
}

char *output_folder_write(int folder, const char *stem, const char *suffix, unsigned *copy,
                          const struct spool *content) {
    char *temporary = temporary_name(), *name = NULL;
    for (bool goes_on = write_whole(folder, temporary, content); goes_on; ++*copy) {
        name = *copy > 1 ? formatted("%s-%u.%s", stem, *copy, suffix)
                         : formatted("%s.%s", stem, suffix);
        if (publish(folder, temporary, name))
            break;
        goes_on = errno == EEXIST;
        free(name);
        name = NULL;
    }
    int error = errno;
    unlinkat(folder, temporary, 0);
    free(temporary);
    errno = error;
    return name;
}
