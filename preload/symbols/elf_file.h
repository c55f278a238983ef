/* An ELF file for this CPU, read piece by piece.
 *
 * It is read, never mapped, so a file that shrinks cannot raise SIGBUS. What was read lasts until
 * the file is closed. Once the file has been overwritten in place, reads give nothing. */
#pragma once

#include "preload/symbols/cursor.h"

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

enum { BUILD_ID_MAX_BYTES = 64, BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX_BYTES + 1 };

struct elf_file {
    Elf *elf;
    int fd;                            /* -1 for an image in memory. */
    void *image;                       /* NULL for a file on disk. */
    struct stat status;                /* When it was opened. */
    char build_id[BUILD_ID_TEXT_SIZE]; /* Lower-case hex; "" when there is none. */
};

struct elf_section {
    Elf_Scn *handle; /* NULL before the first section, and for one that is missing. */
    const char *name;
    GElf_Shdr header;
};

/* Both take over their argument, and return NULL unless it is an ELF file for this CPU. */
struct elf_file *elf_file_open(int fd);
struct elf_file *elf_file_open_image(void *image, size_t size);

/* Accepts NULL. */
void elf_file_close(struct elf_file *file);

/* Reads only headers and notes, and leaves `fd` open. False for what elf_file_open refuses. */
bool elf_read_build_id(int fd, char build_id[BUILD_ID_TEXT_SIZE]);

/* Gives "" for an id that is too long. */
void elf_format_build_id(struct cursor id, char build_id[BUILD_ID_TEXT_SIZE]);

/* Whether nothing was written to a file between two calls of stat. */
bool elf_is_unwritten(const struct stat *before, const struct stat *now);

/* Whether the file still has the content that it was opened with. */
bool elf_file_is_intact(const struct elf_file *file);

/* Moves `section`, which starts zeroed, to the next one. False after the last. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);

/* Finds only a section whose content is in this file. */
struct elf_section elf_file_section_named(const struct elf_file *file, const char *name);
struct elf_section elf_file_section_at(const struct elf_file *file, size_t index);

/* A section's content, aligned for its type; empty when it is missing or cannot be read. */
struct cursor elf_file_read(const struct elf_file *file, const struct elf_section *section);

/* The bytes from `address` to the end of its segment. Needs no section headers. */
struct cursor elf_file_read_from(const struct elf_file *file, uint64_t address);

/* For a few bytes, where the above would keep the rest of the segment in memory. */
struct cursor elf_file_copy(const struct elf_file *file, uint64_t address, uint8_t *bytes,
                            size_t most);

bool elf_file_find_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment);

static inline bool elf_section_is_code(const struct elf_section *section) {
    return (section->header.sh_flags & SHF_EXECINSTR) != 0;
}

static inline bool elf_section_holds(const struct elf_section *section, uint64_t address) {
    return address - section->header.sh_addr < section->header.sh_size;
}

/* A symbol section with its strings. */
struct elf_symbols {
    const Elf64_Sym *entries;
    size_t count;
    struct cursor strings;
};

struct elf_symbols elf_file_read_symbols(const struct elf_file *file,
                                         const struct elf_section *section);

/* "" when the symbol has no readable name. */
const char *elf_symbol_name(const struct elf_symbols *symbols, size_t index);
