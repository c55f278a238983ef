#include "preload/symbols/line_header.h"

#include <dwarf.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>

struct header_reader {
    const struct dwarf_file *file;
    struct cursor bytes;
    size_t offset_size;
};

struct field {
    const char *text;
    uint64_t number;
};

static void add_path(struct path_list *list, struct path_entry entry) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        list->entries = XRESIZEVEC(struct path_entry, list->entries, list->capacity);
    }
    list->entries[list->count++] = entry;
}

static struct field read_string_offset(struct header_reader *reader, enum dwarf_section section) {
    struct cursor strings = reader->file->sections[section];
    cursor_take(&strings, cursor_unsigned(&reader->bytes, reader->offset_size));
    return (struct field){.text = cursor_string(&strings)};
}

static struct field read_field(struct header_reader *reader, uint64_t form) {
    struct cursor *bytes = &reader->bytes;
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = cursor_string(bytes)};
    case DW_FORM_strp:
        return read_string_offset(reader, DWARF_STR);
    case DW_FORM_line_strp:
        return read_string_offset(reader, DWARF_LINE_STR);
    case DW_FORM_udata:
        return (struct field){.number = cursor_uleb128(bytes)};
    case DW_FORM_data1:
        return (struct field){.number = cursor_unsigned(bytes, 1)};
    case DW_FORM_data2:
        return (struct field){.number = cursor_unsigned(bytes, 2)};
    case DW_FORM_data4:
        return (struct field){.number = cursor_unsigned(bytes, 4)};
    case DW_FORM_data8:
        return (struct field){.number = cursor_unsigned(bytes, 8)};
    case DW_FORM_data16:
        cursor_take(bytes, 16);
        return (struct field){0};
    case DW_FORM_block:
        cursor_take(bytes, cursor_uleb128(bytes));
        return (struct field){0};
    default:
        cursor_fail(bytes);
        return (struct field){0};
    }
}

/* In DWARF 5 a list starts with the meaning and the form of each field of its entries. */
static void read_described_list(struct header_reader *reader, struct path_list *list) {
    unsigned field_count = cursor_unsigned(&reader->bytes, 1);
    const struct cursor description = reader->bytes;
    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_uleb128(&reader->bytes);
    uint64_t entry_count = cursor_uleb128(&reader->bytes);
    while (field_count > 0 && list->count < entry_count && !reader->bytes.failed) {
        struct path_entry entry = {0};
        struct cursor fields = description;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t meaning = cursor_uleb128(&fields);
            struct field field = read_field(reader, cursor_uleb128(&fields));
            if (meaning == DW_LNCT_path)
                entry.name = field.text;
            else if (meaning == DW_LNCT_directory_index)
                entry.directory_number = field.number;
        }
        add_path(list, entry);
    }
}

/* Before DWARF 5 both lists count from 1, and directory 0 is the unit's own. */
static void read_fixed_lists(struct cursor *bytes, struct line_header *header) {
    add_path(&header->directories, (struct path_entry){.name = header->compilation_directory});
    for (const char *name; *(name = cursor_string(bytes));)
        add_path(&header->directories, (struct path_entry){.name = name});
    add_path(&header->files, (struct path_entry){0});
    for (const char *name; *(name = cursor_string(bytes));) {
        add_path(&header->files,
                 (struct path_entry){.name = name, .directory_number = cursor_uleb128(bytes)});
        cursor_uleb128(bytes); /* Time of last change. */
        cursor_uleb128(bytes); /* Size. */
    }
}

bool line_header_read(const struct dwarf_file *file, Dwarf_Die *unit, struct line_header *header) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    *header = (struct line_header){
        .compilation_directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)),
    };
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return false;

    struct header_reader reader = {.file = file, .offset_size = 4};
    struct cursor section = file->sections[DWARF_LINE];
    cursor_take(&section, offset);
    uint64_t length = cursor_unsigned(&section, 4);
    if (length == DWARF3_LENGTH_64_BIT) {
        reader.offset_size = 8;
        length = cursor_unsigned(&section, 8);
    }
    struct cursor table = cursor_take(&section, length);
    unsigned version = cursor_unsigned(&table, 2);
    if (version < 2 || version > 5)
        return false;
    if (version == 5)
        cursor_take(&table, 2); /* Sizes of an address and of a segment selector. */
    reader.bytes = cursor_take(&table, cursor_unsigned(&table, reader.offset_size));
    header->program = table;

    header->instruction_size = cursor_unsigned(&reader.bytes, 1);
    if (version >= 4)
        cursor_take(&reader.bytes, 1); /* Operations in an instruction, for VLIW. */
    cursor_take(&reader.bytes, 1);     /* The default of is_stmt. */
    uint8_t line_base = cursor_unsigned(&reader.bytes, 1);
    header->line_base = line_base > INT8_MAX ? line_base - 256 : line_base;
    header->line_range = cursor_unsigned(&reader.bytes, 1);
    header->opcode_base = cursor_unsigned(&reader.bytes, 1);
    header->operand_counts = cursor_take(&reader.bytes, (uint64_t)header->opcode_base - 1);
    if (version == 5) {
        read_described_list(&reader, &header->directories);
        read_described_list(&reader, &header->files);
    } else {
        read_fixed_lists(&reader.bytes, header);
    }
    if (reader.bytes.failed)
        header->files.count = 0;
    return !reader.bytes.failed && header->line_range != 0;
}

void line_header_free(struct line_header *header) {
    free(header->directories.entries);
    free(header->files.entries);
}

/* ".." stays, because only the file system knows where it leads after a symbolic link. */
static const char *join(struct name_pool *names, const char *directory, const char *path) {
    if (path[0] == '/' || !directory || !directory[0])
        return name_pool_format(names, "%s", path);
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    if (strcmp(path, ".") == 0)
        return name_pool_format(names, "%s", directory);
    const char *separator = directory[strlen(directory) - 1] == '/' ? "" : "/";
    return name_pool_format(names, "%s%s%s", directory, separator, path);
}

const char *line_header_path(struct line_header *header, uint64_t file_number,
                             struct name_pool *names) {
    if (file_number >= header->files.count)
        return "";
    struct path_entry *file = &header->files.entries[file_number];
    if (file->full_path)
        return file->full_path;
    if (!file->name || !file->name[0] || file->directory_number >= header->directories.count)
        return "";
    const char *directory = header->directories.entries[file->directory_number].name;
    const char *base = header->compilation_directory;
    if (directory && base && strcmp(directory, base) != 0)
        directory = join(names, base, directory);
    file->full_path = join(names, directory, file->name);
    return file->full_path;
}
