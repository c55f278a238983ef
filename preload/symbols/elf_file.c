#include "preload/symbols/elf_file.h"

#include "preload/symbols/cpu.h"

#include <libiberty/libiberty.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void agree_on_version(void) {
    elf_version(EV_CURRENT);
}

static void start_libelf(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, agree_on_version);
}

static Elf *keep_if_usable(Elf *elf) {
    GElf_Ehdr header;
    if (elf && gelf_getehdr(elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
        header.e_ident[EI_DATA] == ELFDATA2LSB && cpu_is_own_machine(header.e_machine))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *begin_reading(int fd, struct stat *status) {
    if (fstat(fd, status) != 0 || !S_ISREG(status->st_mode))
        return NULL;
    start_libelf();
    return keep_if_usable(elf_begin(fd, ELF_C_READ, NULL));
}

void elf_format_build_id(struct cursor id, char build_id[BUILD_ID_TEXT_SIZE]) {
    build_id[0] = '\0';
    if (cursor_remaining(&id) > BUILD_ID_MAX_BYTES)
        return;
    for (size_t i = 0; i < cursor_remaining(&id); i++)
        snprintf(build_id + 2 * i, 3, "%02x", id.next[i]);
}

static bool find_build_id_note(Elf_Data *notes, char build_id[BUILD_ID_TEXT_SIZE]) {
    GElf_Nhdr note;
    size_t offset = 0, name_offset, id_offset;
    while (notes && (offset = gelf_getnote(notes, offset, &note, &name_offset, &id_offset))) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name_offset, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            elf_format_build_id(cursor_over(bytes + id_offset, note.n_descsz), build_id);
            return true;
        }
    }
    return false;
}

/* Sections come first, because the program headers of a debug file may be stale. */
static void find_build_id(Elf *elf, char build_id[BUILD_ID_TEXT_SIZE]) {
    build_id[0] = '\0';
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
            find_build_id_note(elf_getdata(section, NULL), build_id))
            return;
    }
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_NOTE)
            continue;
        Elf_Type type = segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
        Elf_Data *notes = elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, type);
        if (find_build_id_note(notes, build_id))
            return;
    }
}

bool elf_read_build_id(int fd, char build_id[BUILD_ID_TEXT_SIZE]) {
    struct stat status;
    Elf *elf = begin_reading(fd, &status);
    if (!elf)
        return false;
    find_build_id(elf, build_id);
    elf_end(elf);
    return true;
}

static struct elf_file *finish_opening(struct elf_file *file) {
    if (!file->elf) {
        elf_file_close(file);
        return NULL;
    }
    find_build_id(file->elf, file->build_id);
    return file;
}

struct elf_file *elf_file_open(int fd) {
    struct elf_file *file = XCNEW(struct elf_file);
    file->fd = fd;
    file->elf = begin_reading(fd, &file->status);
    return finish_opening(file);
}

struct elf_file *elf_file_open_image(void *image, size_t size) {
    struct elf_file *file = XCNEW(struct elf_file);
    file->fd = -1;
    file->image = image;
    start_libelf();
    file->elf = keep_if_usable(elf_memory(image, size));
    return finish_opening(file);
}

void elf_file_close(struct elf_file *file) {
    if (!file)
        return;
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    free(file->image);
    free(file);
}

bool elf_is_unwritten(const struct stat *before, const struct stat *now) {
    return now->st_size == before->st_size && now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

bool elf_file_is_intact(const struct elf_file *file) {
    if (file->image)
        return true;
    struct stat now;
    if (fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size)
        return false;
    if (elf_is_unwritten(&file->status, &now))
        return true;
    /* It may only have been touched. */
    char build_id[BUILD_ID_TEXT_SIZE];
    return file->build_id[0] && elf_read_build_id(file->fd, build_id) &&
           strcmp(build_id, file->build_id) == 0;
}

static struct elf_section describe_section(const struct elf_file *file, Elf_Scn *handle) {
    struct elf_section section = {.handle = handle};
    size_t names_index;
    if (!handle || !gelf_getshdr(handle, &section.header))
        return (struct elf_section){.name = ""};
    if (elf_getshdrstrndx(file->elf, &names_index) == 0)
        section.name = elf_strptr(file->elf, names_index, section.header.sh_name);
    if (!section.name)
        section.name = "";
    return section;
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section) {
    *section = describe_section(file, elf_nextscn(file->elf, section->handle));
    return section->handle != NULL;
}

struct elf_section elf_file_section_named(const struct elf_file *file, const char *name) {
    struct elf_section section = {0};
    while (elf_file_next_section(file, &section))
        if (section.header.sh_type != SHT_NOBITS && strcmp(section.name, name) == 0)
            break;
    return section;
}

struct elf_section elf_file_section_at(const struct elf_file *file, size_t index) {
    return describe_section(file, elf_getscn(file->elf, index));
}

static struct cursor content_if_intact(const struct elf_file *file, const Elf_Data *data) {
    if (!data || !elf_file_is_intact(file))
        return cursor_over(NULL, 0);
    return cursor_over(data->d_buf, data->d_size);
}

struct cursor elf_file_read(const struct elf_file *file, const struct elf_section *section) {
    return content_if_intact(file, elf_getdata(section->handle, NULL));
}

/* How many bytes the file has from `address` to the end of its segment; 0 if it is in none. */
static uint64_t locate(const struct elf_file *file, uint64_t address, off_t *offset) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t skipped = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && skipped < segment.p_filesz) {
            *offset = (off_t)(segment.p_offset + skipped);
            return segment.p_filesz - skipped;
        }
    }
    return 0;
}

struct cursor elf_file_read_from(const struct elf_file *file, uint64_t address) {
    off_t offset;
    uint64_t size = locate(file, address, &offset);
    if (!size)
        return cursor_over(NULL, 0);
    return content_if_intact(file, elf_getdata_rawchunk(file->elf, offset, size, ELF_T_BYTE));
}

struct cursor elf_file_copy(const struct elf_file *file, uint64_t address, uint8_t *bytes,
                            size_t most) {
    off_t offset;
    ssize_t size = locate(file, address, &offset) ? pread(file->fd, bytes, most, offset) : 0;
    if (size <= 0 || !elf_file_is_intact(file))
        return cursor_over(NULL, 0);
    return cursor_over(bytes, (size_t)size);
}

bool elf_file_find_segment(const struct elf_file *file, uint32_t type, GElf_Phdr *segment) {
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

struct elf_symbols elf_file_read_symbols(const struct elf_file *file,
                                         const struct elf_section *section) {
    struct elf_section strings = elf_file_section_at(file, section->header.sh_link);
    if ((section->header.sh_type != SHT_SYMTAB && section->header.sh_type != SHT_DYNSYM) ||
        strings.header.sh_type != SHT_STRTAB)
        return (struct elf_symbols){0};
    struct cursor entries = elf_file_read(file, section);
    return (struct elf_symbols){
        .entries = (const Elf64_Sym *)entries.next,
        .count = cursor_remaining(&entries) / sizeof(Elf64_Sym),
        .strings = elf_file_read(file, &strings),
    };
}

const char *elf_symbol_name(const struct elf_symbols *symbols, size_t index) {
    if (index >= symbols->count)
        return "";
    struct cursor strings = symbols->strings;
    cursor_take(&strings, symbols->entries[index].st_name);
    return cursor_string(&strings);
}
