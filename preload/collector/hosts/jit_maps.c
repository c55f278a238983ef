#include "preload/collector/hosts/jit_maps.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/process_status.h"
#include "preload/collector/windows/snapshot.h"

#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <unistd.h>

/* A descendant does not wait for the collector, so it may write its map before it is known here. */
#define ARRIVAL_SLACK_NS (10 * SECOND_NS)

enum { MOST_BYTES = 128 << 20, MOST_LINES = 2000000, NAME_SIZE = 32 };

/* Where the map would be, as last seen while the process lived. */
struct jit_search {
    int folder; /* -1: the collector's own /tmp. */
    pid_t pid;
    uid_t uid;
    int64_t began_unix_ns;
    int64_t next_age_ns;
    struct jit_map *map;
    const char *refusal;
};

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static struct jit_search *search_of(struct host *host) {
    if (!host->jit_search) {
        int64_t age_ns = now_ns() - host->totals->began_ns;
        struct jit_search search = {.folder = -1,
                                    .pid = host->pid,
                                    .uid = geteuid(),
                                    .began_unix_ns = clock_ns(CLOCK_REALTIME) - age_ns};
        host->jit_search = XDUP(struct jit_search, &search);
    }
    return host->jit_search;
}

static void follow_process(struct jit_search *search, const struct process_status *status) {
    search->pid = status->own_pid;
    search->uid = status->effective_uid;
    char path[TASK_PATH_SIZE];
    struct stat theirs, ours;
    if (stat(task_path(status->task, "root/tmp", path), &theirs) == 0) {
        bool is_ours = stat("/tmp", &ours) == 0 && is_same_file(&theirs, &ours);
        loop_close(&search->folder);
        /* A link in its place would be followed from the collector's root, not from the host's. */
        if (!is_ours)
            search->folder = budget_keep_descriptor(
                open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), DESCRIPTOR_WANTED);
    }
}

/* Anyone can put anything in /tmp. */
static const char *fault_of(const struct stat *file, const struct jit_search *search) {
    if (!S_ISREG(file->st_mode))
        return "it is not a regular file";
    if (file->st_uid != search->uid && file->st_uid != 0)
        return "it belongs to another user";
    if (file->st_nlink > 1)
        return "it has a second name";
    if (file->st_mtime < (search->began_unix_ns - ARRIVAL_SLACK_NS) / SECOND_NS)
        return "it is older than the process";
    return NULL;
}

/* A map that has been deleted stays in use. */
static void open_map(struct jit_search *search) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%sperf-%d.map", search->folder < 0 ? "/tmp/" : "", search->pid);
    int folder = search->folder < 0 ? AT_FDCWD : search->folder;
    struct stat file;
    if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) ||
        (search->map && is_same_file(&file, &search->map->file)) ||
        (search->refusal = fault_of(&file, search)))
        return;
    int fd = budget_keep_descriptor(
        openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC),
        DESCRIPTOR_NEEDED);
    /* It may have been swapped since the first look. */
    search->refusal = fd < 0 || fstat(fd, &file) ? "it cannot be opened" : fault_of(&file, search);
    if (search->refusal) {
        loop_close(&fd);
        return;
    }
    struct jit_map map = {perf_map_open(fd, (struct perf_map_limits){MOST_BYTES, MOST_LINES}),
                          .file = file, .users = 1};
    jit_map_release(search->map);
    search->map = XDUP(struct jit_map, &map);
}

static struct jit_search *look(struct host *host) {
    struct jit_search *search = search_of(host);
    struct process_status status = {0};
    bool is_seen = host_is_in_procfs(host) && process_status_read(host->pid, &status);
    if (is_seen)
        follow_process(search, &status);
    open_map(search);
    if (is_seen && search->map)
        code_copies_look(&search->map->copies, status.task, host->image, &host->space);
    process_status_clear(&status);
    return search;
}

/* Few hosts ever have a map, so each look comes at twice the age of the last. Most forked children
 * are gone before a tick. */
void jit_maps_tend(bool is_tick) {
    FOR_EACH_HOST(host) {
        bool is_new_image = !host->jit_search && !host->was_forked;
        if (!host_is_profiled(host) || !(is_tick || is_new_image))
            continue;
        int64_t age_ns = now_ns() - host->stage_began_ns;
        if (age_ns >= search_of(host)->next_age_ns)
            look(host)->next_age_ns = 2 * age_ns;
    }
}

struct jit_map *jit_maps_get(const struct host *host) {
    /* Looking changes only what the host remembers of earlier looks. */
    struct jit_map *map = look((struct host *)host)->map;
    if (map)
        map->users++;
    return map;
}

void jit_maps_attach(struct snapshot *snapshot, const struct host *host) {
    if (snapshot->symbols == SYMBOLS_NONE || (snapshot->is_empty && !table_count(&snapshot->sums)))
        return;
    snapshot->code.jit_map = jit_maps_get(host);
    const struct jit_search *search = host->jit_search;
    if (search->refusal && !snapshot->code.jit_map)
        snapshot_comment(snapshot, COMMENT_NOTE "/tmp/perf-%d.map is not used: %s", search->pid,
                         search->refusal);
}

void jit_map_release(struct jit_map *map) {
    if (!map || --map->users)
        return;
    perf_map_close(map->names);
    code_copies_clear(&map->copies);
    free(map);
}

void jit_maps_forget(struct host *host) {
    if (!host->jit_search)
        return;
    jit_map_release(host->jit_search->map);
    loop_close(&host->jit_search->folder);
    free(host->jit_search);
    host->jit_search = NULL;
}
