/* Finds the files that a profile's mapping was loaded from: at the path that it records, or among
 * those that --binary names. A file counts only if its build id is the mapping's. */
#pragma once

#include "cli/options.h"
#include "preload/symbols/elf_file.h"
#include "preload/symbols/object.h"
#include "proto/profile.h"

struct binary_file {
    char *path;
    struct elf_file *elf;
};

struct binary {
    struct binary_file code;  /* Has the instructions. Both members are NULL if none was found. */
    struct binary_file debug; /* Has DWARF, and is another file. */
    uint64_t load_bias;       /* A location's address, less this, is the files' own. */
    char *problem;            /* Without `code`: why, and what mends it. */
};

struct binary binary_find(const struct profile *profile, uint32_t mapping_id,
                          const struct words *search_paths);
void binary_free(struct binary *binary);

/* False if the mapping is of none of the file's code. A debug file has the bias but no code. */
bool binary_find_load_bias(const struct elf_file *file, const struct profile_mapping *mapping,
                           uint64_t *bias, bool *has_code);

/* For one of the binary's files that was found. Close it with object_close. */
struct object *binary_open_object(const struct binary_file *file, const char *loaded_as);

/* Returns, from malloc, why a file that --binary names is of no use. NULL if it is of use. */
char *binary_explain_misfit(const struct profile *profile, const char *path);

/* NULL unless it is a regular file: a profile may name any path, and a device or FIFO could block.
 * `is_newer` says whether it was changed after the profile was taken. */
FILE *open_recorded_path(const struct profile *profile, const char *path, bool *is_newer);
