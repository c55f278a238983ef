#include "preload/symbols/debug_info.h"

#include "preload/symbols/die_names.h"
#include "preload/symbols/dwarf_file.h"
#include "preload/symbols/line_table.h"

#include <dwarf.h>
#include <libiberty/libiberty.h>
#include <libiberty/objalloc.h>
#include <limits.h>
#include <stdlib.h>

/* A compilation unit, a function in one, or a call inlined into a function or into another call. */
struct scope {
    Dwarf_Die die;
    bool is_indexed, is_named;
    struct range_index children; /* A range's value points to a struct scope. */
    struct line_table *lines;    /* Of a unit. */
    struct symbol_name name;     /* Of a function or a call. */
    int start_line;
    struct scope *next_indexed;
};

struct debug_info {
    struct dwarf_file *file;
    struct name_pool *pool;
    struct die_names *names;
    struct objalloc *scope_memory;
    struct range_index units;
    struct scope *indexed_scopes; /* Those that own memory. */
};

static struct scope *scope_of(const struct range *range) {
    return range ? (struct scope *)range->value : NULL;
}

static struct scope *new_scope(struct debug_info *info, Dwarf_Die *die) {
    struct scope *scope = objalloc_alloc(info->scope_memory, sizeof *scope);
    if (!scope)
        xmalloc_failed(sizeof *scope);
    *scope = (struct scope){.die = *die};
    return scope;
}

static void add_scope(struct debug_info *info, struct range_index *index, Dwarf_Die *die) {
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return;
    struct scope *scope = NULL;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t offset = 0; (offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0;) {
        if (!dwarf_file_has_code_at(info->file, start))
            continue;
        if (!scope)
            scope = new_scope(info, die);
        range_index_add(index, start, end, (uintptr_t)scope);
    }
}

/* .debug_aranges is not used: clang leaves it out, so it may cover only a part of the units. */
static void index_units(struct debug_info *info) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;
    while (dwarf_get_units(info->file->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_scope(info, &info->units, &die);
    range_index_sort(&info->units);
}

struct debug_info *debug_info_open(const struct elf_file *file, struct name_pool *names) {
    struct dwarf_file *dwarf_file = dwarf_file_open(file);
    if (!dwarf_file)
        return NULL;
    struct debug_info *info = XCNEW(struct debug_info);
    info->file = dwarf_file;
    info->pool = names;
    info->names = die_names_create(names);
    info->scope_memory = objalloc_create();
    if (!info->scope_memory)
        xmalloc_failed(sizeof *info->scope_memory);
    index_units(info);
    return info;
}

void debug_info_close(struct debug_info *info) {
    for (struct scope *scope = info->indexed_scopes; scope; scope = scope->next_indexed) {
        range_index_free(&scope->children);
        if (scope->lines)
            line_table_destroy(scope->lines);
    }
    range_index_free(&info->units);
    objalloc_free(info->scope_memory);
    die_names_destroy(info->names);
    dwarf_file_close(info->file);
    free(info);
}

static bool is_block(int tag) {
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

struct child_search {
    int wanted_tag;
    bool (*should_enter)(int tag);
};

/* gcc puts the code of lambdas and local classes below the function that declares them. */
static const struct child_search functions = {DW_TAG_subprogram, die_tag_may_hold_functions};
static const struct child_search inlined_calls = {DW_TAG_inlined_subroutine, is_block};

static void add_children(struct debug_info *info, struct range_index *index, Dwarf_Die *parent,
                         const struct child_search *search, int depth) {
    Dwarf_Die child;
    if (depth > DIE_MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == search->wanted_tag)
            add_scope(info, index, &child);
        if (search->should_enter(tag))
            add_children(info, index, &child, search, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void index_children(struct debug_info *info, struct scope *scope,
                           const struct child_search *search) {
    scope->is_indexed = true;
    scope->next_indexed = info->indexed_scopes;
    info->indexed_scopes = scope;
    add_children(info, &scope->children, &scope->die, search, 0);
    range_index_sort(&scope->children);
}

/* gold moves discarded code to its offset in its section, which can be the address of real code.
 * Its lines still start at 0 and are dropped, so the unit that has a line is the true one. */
static struct scope *find_unit(struct debug_info *info, uint64_t address,
                               struct source_position *position) {
    for (const struct range *range = range_index_find(&info->units, address); range;
         range = range_find_next(range, address)) {
        struct scope *unit = scope_of(range);
        if (!unit->is_indexed) {
            unit->lines = line_table_read(info->file, &unit->die, info->pool);
            index_children(info, unit, &functions);
        }
        if (line_table_find(unit->lines, address, position))
            return unit;
    }
    return NULL;
}

static struct scope *find_function(struct scope *unit, uint64_t address, uint64_t function_start) {
    const struct range *first = range_index_find(&unit->children, address);
    for (const struct range *range = first; range; range = range_find_next(range, address))
        if (range->start == function_start)
            return scope_of(range);
    return scope_of(first);
}

static struct scope *find_inlined_call(struct debug_info *info, struct scope *caller,
                                       uint64_t address) {
    if (!caller->is_indexed)
        index_children(info, caller, &inlined_calls);
    return scope_of(range_index_find(&caller->children, address));
}

static struct source_frame make_frame(struct debug_info *info, struct scope *scope,
                                      struct source_position position) {
    if (!scope->is_named) {
        scope->is_named = true;
        scope->name = die_names_function(info->names, &scope->die);
        scope->start_line = die_start_line(&scope->die);
    }
    return (struct source_frame){
        .name = scope->name.name,
        .system_name = scope->name.system_name,
        .file = position.file,
        .line = position.line,
        .start_line = scope->start_line,
    };
}

static struct source_position find_call_site(struct scope *unit, struct scope *call) {
    struct source_position position = {.file = ""};
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr(&call->die, DW_AT_call_file, &attribute), &number) == 0)
        position.file = line_table_file(unit->lines, number);
    if (dwarf_formudata(dwarf_attr(&call->die, DW_AT_call_line, &attribute), &number) == 0 &&
        number <= INT_MAX)
        position.line = (int)number;
    return position;
}

size_t debug_info_describe(struct debug_info *info, uint64_t address, uint64_t function_start,
                           struct source_frame frames[OBJECT_MAX_INLINE_DEPTH]) {
    struct source_position position = {.file = ""};
    struct scope *unit = find_unit(info, address, &position);
    struct scope *function = unit ? find_function(unit, address, function_start) : NULL;
    if (!function) {
        frames[0] = (struct source_frame){.file = position.file, .line = position.line};
        return 1;
    }

    struct scope *calls[DIE_MAX_NESTING];
    size_t depth = 0;
    for (struct scope *scope = function;
         depth < DIE_MAX_NESTING && (scope = find_inlined_call(info, scope, address));)
        calls[depth++] = scope;

    /* A call that has no name or no room is left out, and its caller keeps its own line. */
    size_t count = 0;
    while (depth > 0) {
        struct scope *call = calls[--depth];
        frames[count] = make_frame(info, call, position);
        if (frames[count].name && count < OBJECT_MAX_INLINE_DEPTH - 1)
            count++;
        position = find_call_site(unit, call);
    }
    frames[count] = make_frame(info, function, position);
    return count + 1;
}
