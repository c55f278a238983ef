#include "preload/collector/commands/fifo_path.h"

#include "preload/collector/base/run.h"
#include "preload/collector/base/safe_path.h"
#include "preload/control/lines.h"
#include "proto/format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_FLAGS = O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC };

/* The tree that had the FIFO may have been killed a moment ago. */
enum { LOCK_TRIES = 20, LOCK_PAUSE_US = 5000 };

static void check_line(void *context, const char *line, const char *refusal) {
    struct command command;
    struct problem unused;
    /* A comment is somebody's writing, which replacing the file would lose. */
    if (refusal || !command_parse(line, &command, &unused) ||
        (command.verb == VERB_NOTHING && strchr(line, '#')))
        *(bool *)context = false;
}

static bool holds_only_commands(int fd) {
    char bytes[LONGEST_LINE + 1];
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    bool is_commands = size >= 0 && size <= LONGEST_LINE;
    struct line_reader reader = {.deliver = check_line, .context = &is_commands};
    if (is_commands) {
        lines_feed(&reader, bytes, size);
        lines_finish(&reader);
    }
    return is_commands;
}

/* By a rename, so that there is no moment at which a shell would make another file. */
static bool replace_with_fifo(int folder, const char *name) {
    char *temporary = formatted(".libprof-%016" PRIx64 ".fifo", run.address.run_id);
    bool is_replaced =
        mkfifoat(folder, temporary, 0600) == 0 && renameat(folder, temporary, folder, name) == 0;
    int error = errno;
    unlinkat(folder, temporary, 0);
    free(temporary);
    errno = error;
    return is_replaced;
}

static bool take_place(int folder, const char *name, struct claimed_fifo *fifo,
                       struct problem *problem) {
    struct stat found;
    if ((fifo->was_made = mkfifoat(folder, name, 0600) == 0))
        return true;
    if (errno != EEXIST || fstatat(folder, name, &found, AT_SYMLINK_NOFOLLOW))
        return refuse(problem, "%s", strerror(errno));
    if (found.st_uid != geteuid())
        return refuse(problem, "it belongs to another user, and is left alone");
    if (S_ISFIFO(found.st_mode))
        return true;
    if (S_ISREG(found.st_mode) && found.st_nlink == 1)
        fifo->replaced_fd = openat(folder, name, READ_FLAGS);
    if (fifo->replaced_fd < 0 || !holds_only_commands(fifo->replaced_fd))
        return refuse(problem, "some other file is there, and is left alone");
    fifo->was_made = true;
    return replace_with_fifo(folder, name) || refuse(problem, "%s", strerror(errno));
}

static bool open_and_lock(int folder, const char *name, struct claimed_fifo *fifo,
                          struct problem *problem) {
    struct stat opened;
    fifo->fd = openat(folder, name, READ_FLAGS);
    if (fifo->fd < 0 || fstat(fifo->fd, &opened))
        return refuse(problem, "%s", strerror(errno));
    if (!S_ISFIFO(opened.st_mode) || opened.st_uid != geteuid())
        return refuse(problem, "something else has just been put there");
    if (flock(fifo->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
        refuse(problem, "another profiled program is using it, and it is left alone");
        errno = EWOULDBLOCK;
        return false;
    }
    fchmod(fifo->fd, 0600);
    return true;
}

static bool try_claim(int folder, const char *name, struct claimed_fifo *fifo,
                      struct problem *problem) {
    *fifo = (struct claimed_fifo){.fd = -1, .replaced_fd = -1};
    if (take_place(folder, name, fifo, problem) && open_and_lock(folder, name, fifo, problem))
        return true;
    int error = errno;
    close(fifo->fd);
    close(fifo->replaced_fd);
    *fifo = (struct claimed_fifo){.fd = -1, .replaced_fd = -1};
    errno = error;
    return false;
}

bool fifo_path_claim(const char *path, struct claimed_fifo *fifo, struct problem *problem) {
    const char *name;
    int folder = safe_open_parent(path, true, &name);
    if (folder < 0)
        return refuse(problem, "%s", strerror(errno));
    bool is_claimed;
    for (int tries = 1; !(is_claimed = try_claim(folder, name, fifo, problem)) &&
                        errno == EWOULDBLOCK && tries < LOCK_TRIES;
         tries++)
        usleep(LOCK_PAUSE_US);
    close(folder);
    return is_claimed;
}

bool fifo_path_leads_to(const char *path, const struct claimed_fifo *fifo) {
    struct stat at_path, opened;
    return lstat(path, &at_path) == 0 && fstat(fifo->fd, &opened) == 0 &&
           at_path.st_dev == opened.st_dev && at_path.st_ino == opened.st_ino;
}

/* Takes over `folder_path`. */
static char *path_in(char *folder_path, struct problem *problem) {
    int folder = safe_open_private_folder(folder_path);
    char *path = NULL;
    if (folder < 0) {
        refuse(problem, "%s is not a private folder: %s", folder_path, strerror(errno));
    } else {
        path = formatted("%s/%u.fifo", folder_path, run.address.first_pid);
        close(folder);
    }
    free(folder_path);
    return path;
}

char *fifo_path_default(struct problem *problem) {
    /* sudo can leave another user's folder in the variable. */
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    struct stat found;
    char *path =
        runtime && *runtime == '/' && stat(runtime, &found) == 0 && found.st_uid == geteuid()
            ? path_in(concat(runtime, "/libprof", NULL), problem)
            : NULL;
    char name[32];
    snprintf(name, sizeof name, "libprof-%u", geteuid());
    return path ? path : path_in(run_temporary_path(name), problem);
}
