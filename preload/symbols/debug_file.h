/* Finds the files that debug information was moved to, on the local disk only.
 *
 * `root` is the system's folder for them. Each function returns NULL, or a file that is proven to
 * belong, for the caller to close. */
#pragma once

#include "preload/symbols/elf_file.h"

#define DEBUG_FILE_SYSTEM_ROOT "/usr/lib/debug"

/* By `build_id`, then by the .gnu_debuglink of `binary`, which was loaded as `path` and may be
 * NULL. Without a build id the link's checksum is the proof. */
struct elf_file *debug_file_find(const char *root, const struct elf_file *binary, const char *path,
                                 const char *build_id);

/* The file of shared entries (made by dwz) that the .gnu_debugaltlink of `file` names. */
struct elf_file *debug_file_find_supplement(const char *root, const struct elf_file *file);

bool debug_file_has_dwarf(const struct elf_file *file);
