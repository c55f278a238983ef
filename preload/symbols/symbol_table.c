#include "preload/symbols/symbol_table.h"

#include "preload/symbols/range_index.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

enum { VERSION_HIDDEN = 0x8000 };
enum { SOURCE_SYMTAB, SOURCE_DYNSYM, SOURCE_COUNT };

struct symbol_source {
    const struct elf_file *file;
    struct elf_symbols symbols;
    struct cursor versions; /* One Elf64_Versym for each symbol; only .dynsym has them. */
};

struct symbol_table {
    struct symbol_source sources[SOURCE_COUNT];
    /* A range's value is the symbol's index times SOURCE_COUNT, plus its source. */
    struct range_index indexes[SYMBOL_KIND_COUNT];
    bool is_indexed[SYMBOL_KIND_COUNT];
};

static struct symbol_source read_source(const struct elf_file *file, const char *section_name) {
    if (!file)
        return (struct symbol_source){.versions = cursor_over(NULL, 0)};
    struct elf_section section = elf_file_section_named(file, section_name), versions = {0};
    if (section.header.sh_type == SHT_DYNSYM)
        versions = elf_file_section_named(file, ".gnu.version");
    return (struct symbol_source){
        .file = file,
        .symbols = elf_file_read_symbols(file, &section),
        .versions = elf_file_read(file, &versions),
    };
}

struct symbol_table *symbol_table_create(const struct elf_file *binary,
                                         const struct elf_file *debug_file) {
    struct symbol_table *table = XCNEW(struct symbol_table);
    table->sources[SOURCE_SYMTAB] = read_source(debug_file, ".symtab");
    if (table->sources[SOURCE_SYMTAB].symbols.count == 0)
        table->sources[SOURCE_SYMTAB] = read_source(binary, ".symtab");
    table->sources[SOURCE_DYNSYM] = read_source(binary, ".dynsym");
    return table;
}

void symbol_table_destroy(struct symbol_table *table) {
    for (size_t kind = 0; kind < SYMBOL_KIND_COUNT; kind++)
        range_index_free(&table->indexes[kind]);
    free(table);
}

/* The linker's marks for the bounds of a section name whatever happens to lie there. */
static bool is_section_mark(const char *name) {
    return strncmp(name, "__start_", strlen("__start_")) == 0 ||
           strncmp(name, "__stop_", strlen("__stop_")) == 0;
}

static bool is_of_kind(const struct elf_symbols *symbols, size_t index, enum symbol_kind kind) {
    const Elf64_Sym *entry = &symbols->entries[index];
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    bool may_be_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    switch (kind) {
    case SYMBOL_CODE:
        return may_be_code && entry->st_size > 0;
    case SYMBOL_LABEL:
        return may_be_code && entry->st_size == 0 &&
               !is_section_mark(elf_symbol_name(symbols, index));
    case SYMBOL_INDIRECT:
        return type == STT_GNU_IFUNC;
    default:
        return type == STT_OBJECT;
    }
}

static uint64_t indexed_size(const Elf64_Sym *entry, enum symbol_kind kind) {
    return kind == SYMBOL_LABEL || kind == SYMBOL_INDIRECT ? 1 : entry->st_size;
}

/* `section` is that of the symbol before, or zeroed; `section_index` says which. */
static bool lies_in_its_section(const struct symbol_source *source, size_t index,
                                enum symbol_kind kind, struct elf_section *section,
                                size_t *section_index) {
    const Elf64_Sym *entry = &source->symbols.entries[index];
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE ||
        !is_of_kind(&source->symbols, index, kind))
        return false;
    if (entry->st_shndx != *section_index) {
        *section_index = entry->st_shndx;
        *section = elf_file_section_at(source->file, *section_index);
    }
    return (section->header.sh_flags & SHF_ALLOC) && elf_section_holds(section, entry->st_value) &&
           elf_section_holds(section, entry->st_value + indexed_size(entry, kind) - 1) &&
           (kind == SYMBOL_DATA || elf_section_is_code(section));
}

static void index_source(struct symbol_table *table, size_t source_index, enum symbol_kind kind) {
    const struct symbol_source *source = &table->sources[source_index];
    struct elf_section section = {0};
    size_t section_index = SHN_UNDEF;
    for (size_t i = 0; i < source->symbols.count; i++) {
        const Elf64_Sym *entry = &source->symbols.entries[i];
        if (lies_in_its_section(source, i, kind, &section, &section_index))
            range_index_add(&table->indexes[kind], entry->st_value,
                            entry->st_value + indexed_size(entry, kind),
                            i * SOURCE_COUNT + source_index);
    }
}

void symbol_table_visit_code(const struct symbol_table *table,
                             void (*visit)(void *context, const char *name, uint64_t start,
                                           uint64_t size),
                             void *context) {
    for (const struct symbol_source *source = table->sources;
         source < table->sources + SOURCE_COUNT; source++) {
        struct elf_section section = {0};
        size_t section_index = SHN_UNDEF;
        for (size_t i = 0; i < source->symbols.count; i++) {
            const Elf64_Sym *entry = &source->symbols.entries[i];
            if (ELF64_ST_TYPE(entry->st_info) != STT_GNU_IFUNC &&
                lies_in_its_section(source, i, entry->st_size ? SYMBOL_CODE : SYMBOL_LABEL,
                                    &section, &section_index))
                visit(context, elf_symbol_name(&source->symbols, i), entry->st_value,
                      entry->st_size);
        }
    }
}

void symbol_table_prepare(struct symbol_table *table, enum symbol_kind kind) {
    if (table->is_indexed[kind])
        return;
    table->is_indexed[kind] = true;
    for (size_t source_index = 0; source_index < SOURCE_COUNT; source_index++)
        index_source(table, source_index, kind);
    range_index_sort(&table->indexes[kind]);
}

/* What makes an alias a worse name, the gravest first. */
enum flaw {
    FLAW_INDIRECT, /* The resolver's own name is truer than that of what it resolves. */
    FLAW_LOCAL,
    FLAW_LEADING_UNDERSCORES,
    FLAW_OLD_VERSION,
    FLAW_WEAK,
    FLAW_LENGTH,
    FLAW_COUNT
};

struct alias {
    const char *name;
    size_t flaws[FLAW_COUNT];
};

static bool is_old_version(const struct symbol_source *source, size_t index, const char *name) {
    const char *version = strchr(name, '@');
    if (version)
        return version[1] != '@';
    struct cursor versions = source->versions;
    cursor_take(&versions, index * sizeof(Elf64_Versym));
    return cursor_unsigned(&versions, sizeof(Elf64_Versym)) & VERSION_HIDDEN;
}

static struct alias judge_alias(const struct symbol_table *table, const struct range *range) {
    const struct symbol_source *source = &table->sources[range->value % SOURCE_COUNT];
    size_t index = range->value / SOURCE_COUNT;
    unsigned info = source->symbols.entries[index].st_info;
    struct alias alias = {.name = elf_symbol_name(&source->symbols, index)};
    alias.flaws[FLAW_INDIRECT] = ELF64_ST_TYPE(info) == STT_GNU_IFUNC;
    alias.flaws[FLAW_LOCAL] = ELF64_ST_BIND(info) == STB_LOCAL;
    alias.flaws[FLAW_LEADING_UNDERSCORES] = strspn(alias.name, "_");
    alias.flaws[FLAW_OLD_VERSION] = is_old_version(source, index, alias.name);
    alias.flaws[FLAW_WEAK] = ELF64_ST_BIND(info) == STB_WEAK;
    alias.flaws[FLAW_LENGTH] = strcspn(alias.name, "@");
    return alias;
}

static bool is_better(const struct alias *left, const struct alias *right) {
    for (size_t flaw = 0; flaw < FLAW_COUNT; flaw++)
        if (left->flaws[flaw] != right->flaws[flaw])
            return left->flaws[flaw] < right->flaws[flaw];
    return strcmp(left->name, right->name) < 0;
}

bool symbol_table_find(struct symbol_table *table, enum symbol_kind kind, uint64_t address,
                       struct symbol *symbol) {
    symbol_table_prepare(table, kind);
    const struct range *innermost = range_index_find(&table->indexes[kind], address);
    struct alias best = {0};
    for (const struct range *range = innermost; range && range->start == innermost->start;
         range = range_find_next(range, address)) {
        struct alias alias = judge_alias(table, range);
        if (alias.name[0] && (!best.name || is_better(&alias, &best)))
            best = alias;
    }
    if (!best.name)
        return false;
    *symbol = (struct symbol){
        .name = best.name, .start = innermost->start, .size = innermost->end - innermost->start};
    return true;
}
