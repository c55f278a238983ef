#include "preload/symbols/object.h"

#include "preload/symbols/debug_file.h"
#include "preload/symbols/debug_info.h"
#include "preload/symbols/eh_frame.h"
#include "preload/symbols/elf_file.h"
#include "preload/symbols/name_pool.h"
#include "preload/symbols/plt.h"
#include "preload/symbols/symbol_table.h"
#include "preload/symbols/vdso.h"

#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <unistd.h>

struct object {
    struct name_pool *names;
    const char *path, *build_id;
    bool is_vdso;
    int unread_fd; /* -1 once `binary` has taken it over. */
    struct stat status_at_open;

    struct symbol_table *symbols;         /* NULL until the files are opened. */
    struct elf_file *binary, *debug_file; /* Either may be missing. */
    struct plt *plt;

    bool has_read_unwind_tables, has_read_dwarf;
    struct range_index functions;
    struct debug_info *debug_info;
};

bool object_file_matches(int fd, const char *build_id) {
    char found[BUILD_ID_TEXT_SIZE];
    return elf_read_build_id(fd, found) && strcmp(found, build_id) == 0;
}

struct object *object_open(int fd, const char *path, const char *build_id) {
    struct object *object = XCNEW(struct object);
    object->names = name_pool_create();
    object->path = name_pool_format(object->names, "%s", path);
    object->build_id = name_pool_format(object->names, "%s", build_id);
    object->unread_fd = fd;
    if (fd >= 0)
        fstat(fd, &object->status_at_open);
    return object;
}

struct object *object_open_vdso(void) {
    struct object *object = object_open(-1, "[vdso]", "");
    object->is_vdso = true;
    return object;
}

void object_close(struct object *object) {
    if (!object)
        return;
    if (object->debug_info)
        debug_info_close(object->debug_info);
    if (object->plt)
        plt_destroy(object->plt);
    if (object->symbols)
        symbol_table_destroy(object->symbols);
    if (object->unread_fd >= 0)
        close(object->unread_fd);
    range_index_free(&object->functions);
    elf_file_close(object->debug_file);
    elf_file_close(object->binary);
    name_pool_destroy(object->names);
    free(object);
}

/* The file may have been overwritten in place since the host loaded it. */
static struct elf_file *open_binary(struct object *object) {
    struct elf_file *file = elf_file_open(object->unread_fd);
    object->unread_fd = -1;
    if (file && (object->build_id[0] ? strcmp(file->build_id, object->build_id) == 0
                                     : elf_is_unwritten(&object->status_at_open, &file->status)))
        return file;
    elf_file_close(file);
    return NULL;
}

static void open_files(struct object *object) {
    if (object->symbols)
        return;
    struct elf_file *binary = object->binary = object->is_vdso ? vdso_open() : open_binary(object);
    if (!binary || !debug_file_has_dwarf(binary) ||
        !elf_file_section_named(binary, ".symtab").handle)
        object->debug_file = debug_file_find(DEBUG_FILE_SYSTEM_ROOT, binary, object->path,
                                             binary ? binary->build_id : object->build_id);
    object->symbols = symbol_table_create(binary, object->debug_file);
    if (binary)
        object->plt = plt_create(binary, object->symbols);
}

static void read_dwarf(struct object *object) {
    if (object->has_read_dwarf)
        return;
    object->has_read_dwarf = true;
    const struct elf_file *files[] = {object->debug_file, object->binary};
    for (size_t i = 0; i < ARRAY_SIZE(files) && !object->debug_info; i++)
        if (files[i] && debug_file_has_dwarf(files[i]))
            object->debug_info = debug_info_open(files[i], object->names);
}

void object_prepare(struct object *object, bool with_lines) {
    open_files(object);
    symbol_table_prepare(object->symbols, SYMBOL_CODE);
    if (with_lines)
        read_dwarf(object);
}

static const struct range *find_unwind_range(struct object *object, uint64_t address) {
    if (!object->has_read_unwind_tables && object->binary)
        eh_frame_index_functions(object->binary, &object->functions);
    object->has_read_unwind_tables = true;
    return range_index_find(&object->functions, address);
}

struct function {
    struct symbol_name name; /* NULL strings when no symbol is known. */
    uint64_t start;          /* The address itself when nothing better is known. */
};

static struct function find_function(struct object *object, uint64_t address) {
    struct name_pool *names = object->names;
    struct symbol symbol;
    if (symbol_table_find(object->symbols, SYMBOL_CODE, address, &symbol))
        return (struct function){name_pool_symbol(names, symbol.name), symbol.start};

    const char *target = object->plt ? plt_find_target(object->plt, address) : NULL;
    if (target) {
        struct symbol_name callee = name_pool_symbol(names, target);
        return (struct function){
            .name.name = name_pool_format(names, "%s@plt", callee.name),
            .name.system_name = name_pool_format(names, "%s@plt", callee.system_name),
            .start = address,
        };
    }

    const struct range *range = find_unwind_range(object, address);
    if (!range)
        return (struct function){.start = address};
    const char *name = NULL;
    if (symbol_table_find(object->symbols, SYMBOL_LABEL, range->start, &symbol) ||
        symbol_table_find(object->symbols, SYMBOL_LABEL, range->value, &symbol))
        name = symbol.name;
    else if (object->is_vdso)
        name = vdso_find_entry_point(object->binary, object->symbols, &object->functions, range);
    if (!name)
        return (struct function){.start = range->start};
    return (struct function){name_pool_symbol(names, name), range->start};
}

size_t object_describe_code(struct object *object, uint64_t address, bool with_lines,
                            struct source_frame frames[OBJECT_MAX_INLINE_DEPTH]) {
    object_prepare(object, with_lines);
    struct function function = find_function(object, address);
    size_t count = 1;
    if (with_lines && object->debug_info)
        count = debug_info_describe(object->debug_info, address, function.start, frames);
    else
        frames[0] = (struct source_frame){.file = ""};

    /* The symbol wins over DWARF, so that a function has one name with and without lines. */
    struct source_frame *outermost = &frames[count - 1];
    if (function.name.name) {
        outermost->name = function.name.name;
        outermost->system_name = function.name.system_name;
    } else if (!outermost->name) {
        outermost->name = outermost->system_name = name_pool_format(
            object->names, "%s+0x%" PRIx64, object_library_name(object), function.start);
    }
    return count;
}

bool object_names_code(struct object *object, uint64_t address) {
    object_prepare(object, false);
    return find_function(object, address).name.name != NULL;
}

const char *object_describe_data(struct object *object, uint64_t address, uint64_t *offset) {
    open_files(object);
    struct symbol symbol;
    if (!symbol_table_find(object->symbols, SYMBOL_DATA, address, &symbol))
        return NULL;
    *offset = address - symbol.start;
    return name_pool_symbol(object->names, symbol.name).name;
}

const char *object_library_name(const struct object *object) {
    return lbasename(object->path);
}

const struct elf_file *object_binary(struct object *object) {
    open_files(object);
    return object->binary;
}

void object_visit_functions(struct object *object,
                            void (*visit)(void *context, const char *symbol, uint64_t start,
                                          uint64_t size),
                            void *context) {
    open_files(object);
    symbol_table_visit_code(object->symbols, visit, context);
}

bool object_function_bounds(struct object *object, uint64_t address, uint64_t *start,
                            uint64_t *end) {
    open_files(object);
    struct symbol symbol;
    if (symbol_table_find(object->symbols, SYMBOL_CODE, address, &symbol)) {
        *start = symbol.start;
        *end = symbol.start + symbol.size;
        return true;
    }
    const struct range *range = find_unwind_range(object, address);
    if (range) {
        *start = range->start;
        *end = range->end;
    }
    return range != NULL;
}
