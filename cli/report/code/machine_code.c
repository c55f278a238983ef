#include "cli/report/code/machine_code.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/report/tool.h"
#include "preload/symbols/eh_frame.h"
#include "proto/array.h"
#include "proto/format.h"

/* Go's functions have symbols and no unwind tables; a stripped file's have it the other way. */
static void index_functions(const struct elf_file *file, struct range_index *functions) {
    eh_frame_index_functions(file, functions);
    struct elf_section section = elf_file_section_named(file, ".symtab");
    struct elf_symbols symbols =
        section.handle ? elf_file_read_symbols(file, &section) : (struct elf_symbols){0};
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *symbol = &symbols.entries[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            range_index_add(functions, symbol->st_value, symbol->st_value + symbol->st_size,
                            symbol->st_value);
    }
    range_index_sort(functions);
}

struct machine_code *machine_code_open(const struct profile *profile, uint32_t mapping_id,
                                       const struct words *search_paths) {
    struct machine_code *code = XCNEW(struct machine_code);
    code->binary = binary_find(profile, mapping_id, search_paths);
    const struct binary *binary = &code->binary;
    if (binary->code.elf) {
        index_functions(binary->code.elf, &code->functions);
        code->object = binary_open_object(binary->debug.elf ? &binary->debug : &binary->code,
                                          binary->code.path);
    }
    return code;
}

void machine_code_close(struct machine_code *code) {
    if (!code)
        return;
    object_close(code->object);
    range_index_free(&code->functions);
    binary_free(&code->binary);
    free(code);
}

static char *source_of(struct object *object, uint64_t address) {
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    size_t count = object_describe_code(object, address, true, frames);
    if (!frames->line)
        return NULL;
    return formatted("%s:%d%s%s", lbasename(frames->file), frames->line,
                     count > 1 ? ", inlined from " : "", count > 1 ? frames->name : "");
}

/* An instruction's line is `ADDRESS:<tab>TEXT`. */
static void read_instructions(FILE *dump, struct object *object, struct listing *listing) {
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, dump) >= 0) {
        char *rest;
        struct listing_row row = {.position = strtoull(line, &rest, 16)};
        if (rest == line || strncmp(rest, ":\t", 2) != 0)
            continue;
        row.text = listing_tidy(rest + 2, strlen(rest + 2));
        row.source = source_of(object, row.position);
        ARRAY_APPEND(listing->rows, listing->row_count, row);
    }
    free(line);
}

/* objdump names a target after the nearest symbol before it, which in a stripped file is wrong. */
static void name_target(struct listing_row *row, struct object *object,
                        const struct range *function) {
    char *label = strstr(row->text, " <"), *number = label;
    if (!label)
        return;
    *label = '\0';
    while (number > row->text && number[-1] != ' ')
        number--;
    uint64_t target = strtoull(number, NULL, 16), offset = 0;
    bool is_data = strchr(row->text, '#');
    if (!is_data && target > function->start && target < function->end)
        return;
    struct source_frame frames[OBJECT_MAX_INLINE_DEPTH];
    const char *name = is_data
                           ? object_describe_data(object, target, &offset)
                           : frames[object_describe_code(object, target, false, frames) - 1].name;
    if (name)
        row->text = reconcat(row->text, row->text, offset ? " <in " : " <", name, ">", NULL);
}

bool machine_code_list(struct machine_code *code, const struct range *function,
                       struct listing *listing) {
    char start[48], stop[48];
    snprintf(start, sizeof start, "--start-address=0x%" PRIx64, function->start);
    snprintf(stop, sizeof stop, "--stop-address=0x%" PRIx64, function->end);
    /* A path from a profile must not pass for an option, or for an @FILE of options. */
    char *path = concat(*code->binary.code.path == '/' ? "" : "./", code->binary.code.path, NULL);
    const char *command[] = {"objdump", "--disassemble", "--no-show-raw-insn", start, stop, path,
                             NULL};
    progress_step("disassembling", listing->name);
    FILE *dump = tool_scratch_file();
    bool is_done = tool_run(command, "binutils", NULL, dump);
    read_instructions(dump, code->object, listing);
    for (size_t i = 0; i < listing->row_count; i++)
        name_target(&listing->rows[i], code->object, function);
    fclose(dump);
    free(path);
    return is_done;
}
