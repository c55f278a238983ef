#include "cli/report/folder.h"

#include <dirent.h>
#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/complain.h"
#include "proto/array.h"
#include "proto/format.h"

#define NOT_YET "A program that still runs writes its files when it ends, or on: prof ctl PID dump"

enum { PART_PROGRAM, PART_PID, PART_WINDOW, PART_KIND, PART_EXTENSION, PART_COUNT };

struct file {
    char *name, *kind;
    char *window_stem;
    struct timespec modified;
};

struct listing {
    struct file *files;
    size_t count;
    bool has_latest_link, has_other_profiles;
};

/* Returns the part from malloc, or NULL if the name is not one of libprof's. */
static char *name_part(const char *name, int wanted) {
    const char *parts[PART_COUNT];
    for (int i = 0; i < PART_COUNT; i++) {
        parts[i] = name;
        name = strchrnul(name, '.');
        if (name == parts[i] || (i < PART_EXTENSION && *name++ != '.'))
            return NULL;
    }
    if (strcmp(parts[PART_EXTENSION], "pprof") != 0)
        return NULL;
    return xstrndup(parts[wanted], strcspn(parts[wanted], "."));
}

char *folder_kind_in_name(const char *path) {
    return name_part(lbasename(path), PART_KIND);
}

/* Every -N goes, because a window's own name may end in one, as may the mark of a taken name. */
static char *cut_number_suffixes(char *window) {
    char *dash;
    while ((dash = strrchr(window, '-')) && dash[1 + strspn(dash + 1, "0123456789")] == '\0')
        *dash = '\0';
    return window;
}

static void list_entry(struct listing *listing, DIR *directory, const char *name) {
    struct stat status;
    if (name[0] == '.' || fstatat(dirfd(directory), name, &status, 0) != 0)
        return;
    listing->has_latest_link |= S_ISDIR(status.st_mode) && strcmp(name, "latest") == 0;
    if (!S_ISREG(status.st_mode))
        return;
    struct file file = {.kind = name_part(name, PART_KIND), .modified = status.st_mtim};
    if (!file.kind) {
        listing->has_other_profiles |= strstr(name, ".pprof") || strstr(name, ".pb.gz");
        return;
    }
    file.name = xstrdup(name);
    file.window_stem = cut_number_suffixes(name_part(name, PART_WINDOW));
    ARRAY_APPEND(listing->files, listing->count, file);
}

/* File times advance in ticks of a few milliseconds, so names break a tie: window 10 follows 9. */
static int compare_newest_first(const void *left, const void *right) {
    const struct file *a = left, *b = right;
    if (a->modified.tv_sec != b->modified.tv_sec)
        return a->modified.tv_sec < b->modified.tv_sec ? 1 : -1;
    if (a->modified.tv_nsec != b->modified.tv_nsec)
        return a->modified.tv_nsec < b->modified.tv_nsec ? 1 : -1;
    int by_window = strverscmp(b->window_stem, a->window_stem);
    return by_window ? by_window : strverscmp(b->name, a->name);
}

static bool list_folder(const char *folder, struct listing *listing) {
    DIR *directory = opendir(folder);
    if (!directory)
        return false;
    for (struct dirent *entry; (entry = readdir(directory));)
        list_entry(listing, directory, entry->d_name);
    closedir(directory);
    if (listing->count > 0)
        qsort(listing->files, listing->count, sizeof *listing->files, compare_newest_first);
    return true;
}

static bool is_heap_or_allocs(const char *kind) {
    return strcmp(kind, kind_table[KIND_HEAP].name) == 0 ||
           strcmp(kind, kind_table[KIND_ALLOCS].name) == 0;
}

bool folder_kind_serves(const char *named, const char *wanted) {
    return strcmp(named, wanted) == 0 || (is_heap_or_allocs(named) && is_heap_or_allocs(wanted));
}

static const struct file *newest_of_kind(const struct listing *listing, const char *kind) {
    for (size_t i = 0; i < listing->count; i++)
        if (folder_kind_serves(listing->files[i].kind, kind))
            return &listing->files[i];
    return NULL;
}

static kind_set kind_named(const char *name) {
    kind_set kinds = 0;
    return name && kinds_parse(name, &kinds, &(struct problem){0}) ? kinds : 0;
}

static kind_set kinds_in(const struct listing *listing) {
    kind_set present = 0;
    for (size_t i = 0; i < listing->count; i++)
        present |= kind_named(listing->files[i].kind);
    return present;
}

static void explain_absence(const char *folder, const struct listing *listing, const char *kind) {
    kind_set present = kinds_in(listing);
    char names[KINDS_TEXT_SIZE];
    if (present && strcmp(kind, "spans") == 0)
        complain(
            "%s has no frames, scopes or requests; record them with prof run --frame FUNCTION, "
            "--scope FUNCTION or --requests http, or mark them with libprof.h. " NOT_YET,
            folder);
    else if (present)
        complain("%s has no %s profile, only %s; choose one with --kind, or record it with: "
                 "prof run --profiles %s -- PROGRAM",
                 folder, kind, kinds_format(present, names), kind);
    else if (listing->has_latest_link)
        complain("%s holds a folder for each run; the newest is %s/latest", folder, folder);
    else if (listing->has_other_profiles || listing->count > 0)
        complain("%s has no file named PROGRAM.PID.WINDOW.%s.pprof; give the files themselves",
                 folder, kind);
    else
        complain("%s has no profiles; record one with: prof run -- PROGRAM", folder);
}

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

static void explain_missing_path(const char *path) {
    const char *colon = strrchr(path, ':');
    if (is_number(path))
        complain("%s does not exist; if it is a pid, first take a profile with: "
                 "prof fetch %s cpu -o FILE",
                 path, path);
    else if (colon && colon > path && is_number(colon + 1) && !strchr(path, '/'))
        complain("%s does not exist; if it is a server, write grpc://%s or "
                 "http://%s/debug/pprof/profile",
                 path, path, path);
    else
        complain("%s does not exist; record a profile with: prof run -- PROGRAM. " NOT_YET, path);
}

static char **paths_like(const char *folder, const struct listing *listing, const char *kind,
                         const char *window_stem) {
    char **paths = XCNEWVEC(char *, listing->count + 1), **next = paths;
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (size_t i = 0; i < listing->count; i++) {
        const struct file *file = &listing->files[i];
        if (strcmp(file->kind, kind) == 0 && strcmp(file->window_stem, window_stem) == 0)
            *next++ = concat(folder, separator, file->name, NULL);
    }
    return paths;
}

static void listing_free(struct listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->files[i].name);
        free(listing->files[i].kind);
        free(listing->files[i].window_stem);
    }
    free(listing->files);
}

char **folder_newest_window_candidates(const char *folder, enum kind kind) {
    struct listing listing = {0};
    char **paths = NULL;
    if (list_folder(folder, &listing)) {
        const struct file *newest = newest_of_kind(&listing, kind_table[kind].name);
        if (newest)
            paths = paths_like(folder, &listing, newest->kind, newest->window_stem);
        else
            explain_absence(folder, &listing, kind_table[kind].name);
    } else if (errno == ENOENT) {
        explain_missing_path(folder);
    } else {
        complain("%s: %s", folder, strerror(errno));
    }
    listing_free(&listing);
    return paths;
}

char **folder_candidates_beside(const char *path, const char *kind) {
    char *folder = xstrndup(path, lbasename(path) - path);
    char *stem = cut_number_suffixes(name_part(lbasename(path), PART_WINDOW));
    struct listing listing = {0};
    list_folder(folder, &listing);
    char **paths = paths_like(folder, &listing, kind, stem);
    listing_free(&listing);
    free(stem);
    free(folder);
    return paths;
}

char *folder_path_of_kind(const char *path, const char *kind) {
    char *named = folder_kind_in_name(path);
    if (!named)
        return NULL;
    int stem_length = (int)(strlen(path) - strlen(named) - strlen(".pprof"));
    free(named);
    return formatted("%.*s%s.pprof", stem_length, path, kind);
}

kind_set folder_kinds_at(const char *path) {
    struct listing listing = {0};
    char *named = folder_kind_in_name(path);
    kind_set kinds = list_folder(path, &listing) ? kinds_in(&listing) : kind_named(named);
    free(named);
    listing_free(&listing);
    return kinds;
}
