#include "preload/symbols/plt.h"

#include "preload/symbols/cpu.h"
#include "preload/symbols/range_index.h"

#include <libiberty/libiberty.h>
#include <stdlib.h>

static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct plt_section {
    struct elf_section section;
    bool is_indexed;
    struct range_index stubs; /* A range's value is the address of the stub's slot. */
};

struct relocations {
    const Elf64_Rela *entries;
    size_t count;
    size_t symbols_section_index;
};

struct relocated_slots {
    bool is_indexed;
    struct relocations relocations;
    struct range_index slots; /* A range's value is the index of the slot's relocation. */
};

/* .rela.dyn can run to megabytes, so it is read only for a slot that .rela.plt does not fill. */
static const char *const relocation_names[] = {".rela.plt", ".rela.dyn"};

struct plt {
    const struct elf_file *file;
    struct symbol_table *symbols;
    struct plt_section sections[ARRAY_SIZE(section_names)];
    struct relocated_slots tables[ARRAY_SIZE(relocation_names)];
};

struct plt *plt_create(const struct elf_file *file, struct symbol_table *symbols) {
    struct plt *plt = XCNEW(struct plt);
    plt->file = file;
    plt->symbols = symbols;
    for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
        plt->sections[i].section = elf_file_section_named(file, section_names[i]);
    return plt;
}

void plt_destroy(struct plt *plt) {
    for (size_t i = 0; i < ARRAY_SIZE(plt->sections); i++)
        range_index_free(&plt->sections[i].stubs);
    for (size_t i = 0; i < ARRAY_SIZE(plt->tables); i++)
        range_index_free(&plt->tables[i].slots);
    free(plt);
}

static struct relocations read_relocations(const struct elf_file *file, const char *name) {
    struct elf_section section = elf_file_section_named(file, name);
    if (section.header.sh_type != SHT_RELA)
        return (struct relocations){0};
    struct cursor entries = elf_file_read(file, &section);
    return (struct relocations){
        .entries = (const Elf64_Rela *)entries.next,
        .count = cursor_remaining(&entries) / sizeof(Elf64_Rela),
        .symbols_section_index = section.header.sh_link,
    };
}

static void index_stubs(const struct elf_file *file, struct plt_section *table) {
    table->is_indexed = true;
    struct relocations lazy = read_relocations(file, ".rela.plt");
    struct cursor code = elf_file_read(file, &table->section);
    for (uint64_t address = table->section.header.sh_addr; cursor_remaining(&code) > 0;) {
        struct plt_stub stub = cpu_decode_plt_stub(code, address);
        uint64_t end = address + stub.size;
        if (stub.kind == STUB_JUMPS_THROUGH_SLOT)
            range_index_add(&table->stubs, address, end, stub.operand);
        else if (stub.kind == STUB_BINDS_RELOCATION && stub.operand < lazy.count)
            range_index_add(&table->stubs, address, end, lazy.entries[stub.operand].r_offset);
        cursor_take(&code, stub.size);
        address = end;
    }
    range_index_sort(&table->stubs);
}

static void index_slots(const struct elf_file *file, const char *name,
                        struct relocated_slots *table) {
    table->is_indexed = true;
    table->relocations = read_relocations(file, name);
    for (size_t i = 0; i < table->relocations.count; i++) {
        const Elf64_Rela *entry = &table->relocations.entries[i];
        if (cpu_slot_content(ELF64_R_TYPE(entry->r_info)) != SLOT_OTHER)
            range_index_add(&table->slots, entry->r_offset, entry->r_offset + 1, i);
    }
    range_index_sort(&table->slots);
}

static const char *name_relocation(struct plt *plt, const struct relocations *relocations,
                                   size_t index) {
    const Elf64_Rela *entry = &relocations->entries[index];
    if (cpu_slot_content(ELF64_R_TYPE(entry->r_info)) == SLOT_RESOLVER_RESULT) {
        struct symbol symbol;
        bool found = symbol_table_find(plt->symbols, SYMBOL_INDIRECT, entry->r_addend, &symbol);
        return found ? symbol.name : NULL;
    }
    struct elf_section section = elf_file_section_at(plt->file, relocations->symbols_section_index);
    struct elf_symbols symbols = elf_file_read_symbols(plt->file, &section);
    const char *name = elf_symbol_name(&symbols, ELF64_R_SYM(entry->r_info));
    return name[0] ? name : NULL;
}

static const char *name_slot(struct plt *plt, uint64_t slot_address) {
    for (size_t i = 0; i < ARRAY_SIZE(plt->tables); i++) {
        struct relocated_slots *table = &plt->tables[i];
        if (!table->is_indexed)
            index_slots(plt->file, relocation_names[i], table);
        const struct range *slot = range_index_find(&table->slots, slot_address);
        if (slot)
            return name_relocation(plt, &table->relocations, slot->value);
    }
    return NULL;
}

const char *plt_find_target(struct plt *plt, uint64_t address) {
    for (size_t i = 0; i < ARRAY_SIZE(plt->sections); i++) {
        struct plt_section *table = &plt->sections[i];
        if (!elf_section_holds(&table->section, address))
            continue;
        if (!table->is_indexed)
            index_stubs(plt->file, table);
        const struct range *stub = range_index_find(&table->stubs, address);
        return stub ? name_slot(plt, stub->value) : NULL;
    }
    return NULL;
}
