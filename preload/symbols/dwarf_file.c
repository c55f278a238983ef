#include "preload/symbols/dwarf_file.h"

#include "preload/symbols/debug_file.h"

#include <libdeflate.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>

enum { DEFLATE_BEST_RATIO = 1032 };

static const char *const section_names[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = "debug_info",
    [DWARF_TYPES] = "debug_types",
    [DWARF_ABBREV] = "debug_abbrev",
    [DWARF_STR] = "debug_str",
    [DWARF_STR_OFFSETS] = "debug_str_offsets",
    [DWARF_ADDR] = "debug_addr",
    [DWARF_RANGES] = "debug_ranges",
    [DWARF_RNGLISTS] = "debug_rnglists",
    [DWARF_LINE] = "debug_line",
    [DWARF_LINE_STR] = "debug_line_str",
};

/* The old way to mark a compressed section. */
static bool has_z_prefix(const struct elf_section *section) {
    return strncmp(section->name, ".z", 2) == 0;
}

/* DWARF_SECTION_COUNT for one that is not needed. */
static enum dwarf_section identify(const struct elf_section *section) {
    if (section->name[0] != '.' || section->header.sh_type == SHT_NOBITS)
        return DWARF_SECTION_COUNT;
    const char *name = section->name + (has_z_prefix(section) ? 2 : 1);
    enum dwarf_section which = 0;
    while (which < DWARF_SECTION_COUNT && strcmp(name, section_names[which]) != 0)
        which++;
    return which;
}

/* libdw reads and inflates every section that it knows, unless it has no content. Hiding
 * .gnu_debugaltlink also keeps it from mapping a supplement without checking the build id. */
static void hide_from_libdw(struct elf_section *section) {
    section->header.sh_type = SHT_NOBITS;
    gelf_update_shdr(section->handle, &section->header);
}

/* Does what elf_compress would, but faster: libdeflate takes a third off opening libc's DWARF.
 * Returns the new content, or NULL if the section was left as it is. */
static void *inflate_quickly(const struct elf_file *file, struct elf_section *section) {
    GElf_Chdr header;
    if (!gelf_getchdr(section->handle, &header) || header.ch_type != ELFCOMPRESS_ZLIB)
        return NULL;
    struct cursor stream = elf_file_read(file, section);
    cursor_take(&stream, sizeof(Elf64_Chdr));
    size_t stream_size = cursor_remaining(&stream);
    if (header.ch_size == 0 || header.ch_size > stream_size * DEFLATE_BEST_RATIO)
        return NULL;

    void *content = malloc(header.ch_size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool inflated = content && inflater &&
                    libdeflate_zlib_decompress(inflater, stream.next, stream_size, content,
                                               header.ch_size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    if (!inflated) {
        free(content);
        return NULL;
    }
    Elf_Data *data = elf_getdata(section->handle, NULL);
    data->d_buf = content;
    data->d_size = header.ch_size;
    data->d_type = ELF_T_BYTE;
    section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(section->handle, &section->header);
    return content;
}

static bool load_section(struct dwarf_file *result, const struct elf_file *file,
                         struct elf_section *section, enum dwarf_section which) {
    if (section->header.sh_flags & SHF_COMPRESSED) {
        result->inflated[which] = inflate_quickly(file, section);
        if (!result->inflated[which] && elf_compress(section->handle, 0, 0) < 0)
            return false;
    } else if (has_z_prefix(section) && elf_compress_gnu(section->handle, 0, 0) < 0) {
        return false;
    }
    struct cursor content = elf_file_read(file, section);
    /* libdw trusts the last string to end within its section. */
    if ((which == DWARF_STR || which == DWARF_LINE_STR) && cursor_remaining(&content) > 0 &&
        content.end[-1] != '\0')
        return false;
    result->sections[which] = content;
    return true;
}

static struct dwarf_file *open_alone(const struct elf_file *file) {
    struct dwarf_file *result = XCNEW(struct dwarf_file);
    bool is_seen[DWARF_SECTION_COUNT] = {0};
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
        result->sections[i] = cursor_over(NULL, 0);

    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        const GElf_Shdr *header = &section.header;
        enum dwarf_section which = identify(&section);
        if (elf_section_is_code(&section)) {
            range_index_add(&result->code_sections, header->sh_addr,
                            header->sh_addr + header->sh_size, 0);
        } else if (which != DWARF_SECTION_COUNT && !is_seen[which]) {
            is_seen[which] = true;
            if (!load_section(result, file, &section, which))
                hide_from_libdw(&section);
        } else if (!(header->sh_flags & SHF_ALLOC) && strstr(section.name, "debug")) {
            hide_from_libdw(&section);
        }
    }
    range_index_sort(&result->code_sections);

    if (elf_file_is_intact(file))
        result->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (result->dwarf)
        return result;
    dwarf_file_close(result);
    return NULL;
}

struct dwarf_file *dwarf_file_open(const struct elf_file *file) {
    struct elf_file *supplement_file = debug_file_find_supplement(DEBUG_FILE_SYSTEM_ROOT, file);
    struct dwarf_file *result = open_alone(file);
    if (!result) {
        elf_file_close(supplement_file);
        return NULL;
    }
    result->supplement_file = supplement_file;
    result->supplement = supplement_file ? open_alone(supplement_file) : NULL;
    if (result->supplement)
        dwarf_setalt(result->dwarf, result->supplement->dwarf);
    return result;
}

void dwarf_file_close(struct dwarf_file *file) {
    if (!file)
        return;
    dwarf_end(file->dwarf);
    dwarf_file_close(file->supplement);
    elf_file_close(file->supplement_file);
    for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
        free(file->inflated[i]);
    range_index_free(&file->code_sections);
    free(file);
}

bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address) {
    return range_index_find(&file->code_sections, address) != NULL;
}
