#include "preload/symbols/imports.h"

#include "preload/symbols/cpu.h"
#include "preload/symbols/elf_file.h"
#include "preload/symbols/function_search.h"

#include <libiberty/libiberty.h>

static bool is_only_called_through(const struct elf_file *file, uint64_t slot_address) {
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        if (!elf_section_is_code(&section))
            continue;
        struct cursor code = elf_file_read(file, &section);
        if (cursor_remaining(&code) != section.header.sh_size ||
            cpu_may_load_slot(code, section.header.sh_addr, slot_address))
            return false;
    }
    return true;
}

static void add_slot(struct imports *imports, struct import_slot slot) {
    imports->slots = XRESIZEVEC(struct import_slot, imports->slots, imports->slot_count + 1);
    imports->slots[imports->slot_count++] = slot;
}

static void search_relocations(const struct elf_file *file, const struct elf_section *section,
                               const char *name, struct imports *imports) {
    struct elf_section symbols_section = elf_file_section_at(file, section->header.sh_link);
    struct elf_symbols symbols = elf_file_read_symbols(file, &symbols_section);
    struct cursor bytes = elf_file_read(file, section);
    const Elf64_Rela *entries = (const Elf64_Rela *)bytes.next;
    for (size_t i = 0; i < cursor_remaining(&bytes) / sizeof *entries; i++) {
        size_t index = ELF64_R_SYM(entries[i].r_info);
        if (!index || index >= symbols.count)
            continue;
        const Elf64_Sym *symbol = &symbols.entries[index];
        unsigned type = ELF64_R_TYPE(entries[i].r_info), kind = ELF64_ST_TYPE(symbol->st_info);
        if (kind == STT_OBJECT || kind == STT_TLS ||
            !function_is_named(elf_symbol_name(&symbols, index), name))
            continue;
        imports->is_imported |= symbol->st_shndx == SHN_UNDEF;
        imports->plt_is_canonical |= symbol->st_shndx == SHN_UNDEF && symbol->st_value;
        struct import_slot slot = {entries[i].r_offset,
                                   section->header.sh_addr + i * sizeof *entries, entries[i].r_info,
                                   cpu_is_plt_relocation(type)};
        if (slot.is_plt_slot ||
            (cpu_slot_content(type) == SLOT_SYMBOL && is_only_called_through(file, slot.address)))
            add_slot(imports, slot);
        else
            imports->takes_address = true;
    }
}

struct imports imports_find(struct object *object, const char *name) {
    struct imports imports = {0};
    const struct elf_file *file = object_binary(object);
    for (struct elf_section section = {0}; file && elf_file_next_section(file, &section);)
        if (section.header.sh_type == SHT_RELA && section.header.sh_flags & SHF_ALLOC)
            search_relocations(file, &section, name, &imports);
    return imports;
}
