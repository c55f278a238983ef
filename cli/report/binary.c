#include "cli/report/binary.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/control/quantity.h"
#include "preload/symbols/debug_file.h"
#include "proto/format.h"

enum { PAGE_BYTES = 4096 };

struct search {
    const struct profile *profile;
    const struct profile_mapping *mapping;
    const char *recorded_path, *build_id;
    struct binary found;
    char *misfit; /* What was wrong with the last file that could have been it. */
};

FILE *open_recorded_path(const struct profile *profile, const char *path, bool *is_newer) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    *is_newer = profile->time_ns > 0 && status.st_mtime > profile->time_ns / SECOND_NS;
    return fopen(path, "re");
}

static int copy_descriptor(int fd) {
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static struct elf_file *open_elf(const struct profile *profile, const char *path, bool *is_newer) {
    FILE *file = open_recorded_path(profile, path, is_newer);
    if (!file)
        return NULL;
    struct elf_file *elf = elf_file_open(copy_descriptor(fileno(file)));
    fclose(file);
    return elf;
}

/* A debug file keeps its segments' addresses but not their offsets: there the first one must do. */
bool binary_find_load_bias(const struct elf_file *file, const struct profile_mapping *mapping,
                           uint64_t *bias, bool *has_code) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        *has_code = segment.p_filesz == segment.p_memsz;
        if (!*has_code) {
            *bias = mapping->start - (segment.p_vaddr & -(uint64_t)PAGE_BYTES);
            return true;
        }
        if (mapping->file_offset < segment.p_offset + segment.p_filesz) {
            *bias = mapping->start - mapping->file_offset + segment.p_offset - segment.p_vaddr;
            return true;
        }
    }
    return false;
}

/* Without a build id only the user's word, or a file's age, can vouch for it. */
static char *explain_mismatch(const struct search *search, const char *path,
                              const struct elf_file *elf, bool is_doubtful) {
    if (*search->build_id && strcmp(elf->build_id, search->build_id) != 0)
        return formatted("%s is another build: its build id is %s, and the profile's is %s", path,
                         *elf->build_id ? elf->build_id : "missing", search->build_id);
    if (!*search->build_id && is_doubtful)
        return formatted("%s has changed since the profile was taken", path);
    return NULL;
}

/* Takes over the path. */
static void try_file(struct search *search, char *path) {
    struct binary *found = &search->found;
    bool is_newer = false, has_code = false;
    struct elf_file *elf = open_elf(search->profile, path, &is_newer);
    bool is_recorded = strcmp(path, search->recorded_path) == 0;
    char *mismatch = elf ? explain_mismatch(search, path, elf, is_newer && is_recorded) : NULL;
    struct binary_file *place = NULL;
    uint64_t bias = 0;
    if (mismatch) {
        free(search->misfit);
        search->misfit = mismatch;
    } else if (elf && binary_find_load_bias(elf, search->mapping, &bias, &has_code)) {
        place = has_code && !found->code.elf                                    ? &found->code
                : !found->debug.elf && (!has_code || debug_file_has_dwarf(elf)) ? &found->debug
                                                                                : NULL;
    }
    if (!place) {
        elf_file_close(elf);
        free(path);
        return;
    }
    *place = (struct binary_file){path, elf};
    if (place == &found->code || !found->code.elf)
        found->load_bias = bias;
}

static void try_debug_root(struct search *search, const char *folder, const char *root) {
    const char *id = search->build_id;
    if (strlen(id) > 2 && !strchr(id, '/'))
        try_file(search, formatted("%s%s/.build-id/%.2s/%s.debug", folder, root, id, id + 2));
}

static void try_folder(struct search *search, const char *folder) {
    const char *name = lbasename(search->recorded_path);
    try_file(search, concat(folder, "/", name, NULL));
    try_file(search, concat(folder, "/", name, ".debug", NULL));
    try_file(search, concat(folder, "/", search->recorded_path, NULL));
    try_debug_root(search, folder, "");
    try_debug_root(search, folder, DEBUG_FILE_SYSTEM_ROOT);
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool may_stand_for(const struct profile *profile, const struct profile_mapping *mapping,
                          const char *path, const char *build_id) {
    const char *name = lbasename(profile->strings[mapping->filename]);
    if (mapping->build_id)
        return strcmp(profile->strings[mapping->build_id], build_id) == 0;
    return mapping == profile->mappings || strcmp(lbasename(path), name) == 0;
}

static void try_search_path(struct search *search, const char *path) {
    if (is_folder(path))
        try_folder(search, path);
    else if (search->mapping->build_id || may_stand_for(search->profile, search->mapping, path, ""))
        try_file(search, xstrdup(path));
}

struct binary binary_find(const struct profile *profile, uint32_t mapping_id,
                          const struct words *search_paths) {
    const struct profile_mapping *mapping = &profile->mappings[mapping_id - 1];
    struct search search = {profile, mapping, profile->strings[mapping->filename],
                            .build_id = profile->strings[mapping->build_id]};
    for (size_t i = 0; i < search_paths->count; i++)
        try_search_path(&search, search_paths->items[i]);
    free(search.misfit); /* A file that was named for another mapping says nothing of this one. */
    search.misfit = NULL;
    if (!search.found.code.elf) {
        try_file(&search, xstrdup(search.recorded_path));
        try_debug_root(&search, "", DEBUG_FILE_SYSTEM_ROOT);
    }
    if (!search.found.code.elf)
        search.found.problem = concat(search.misfit ? search.misfit : search.recorded_path,
                                      search.misfit ? "" : " is missing, or cannot be read",
                                      "; give the file that was profiled with --binary PATH", NULL);
    free(search.misfit);
    return search.found;
}

void binary_free(struct binary *binary) {
    elf_file_close(binary->code.elf);
    elf_file_close(binary->debug.elf);
    free(binary->code.path);
    free(binary->debug.path);
    free(binary->problem);
}

struct object *binary_open_object(const struct binary_file *file, const char *loaded_as) {
    return object_open(copy_descriptor(file->elf->fd), loaded_as, file->elf->build_id);
}

char *binary_explain_misfit(const struct profile *profile, const char *path) {
    if (is_folder(path) || profile->mapping_count == 0)
        return NULL;
    bool unused, fits = false;
    struct elf_file *elf = open_elf(profile, path, &unused);
    if (!elf)
        return formatted("%s is left out: it is no executable, library or debug file", path);
    for (size_t i = 0; i < profile->mapping_count; i++)
        fits |= may_stand_for(profile, &profile->mappings[i], path, elf->build_id);
    char *text = fits ? NULL
                      : formatted("%s is left out: its build id, %s, is not that of any file that "
                                  "was profiled",
                                  path, *elf->build_id ? elf->build_id : "missing");
    elf_file_close(elf);
    return text;
}
