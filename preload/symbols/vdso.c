#include "preload/symbols/vdso.h"

#include "preload/symbols/cpu.h"

#include <libiberty/libiberty.h>
#include <sys/auxv.h>

struct elf_file *vdso_open(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    /* The kernel maps the whole file, which ends with its section headers. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_open_image(xmemdup(header, size, size), size);
}

static bool may_branch_to(struct cursor code, uint64_t address, uint64_t target) {
    for (; cursor_remaining(&code) > 0; code.next++, address++)
        if (cpu_may_branch_to(code, address, target))
            return true;
    return false;
}

const char *vdso_find_entry_point(const struct elf_file *vdso, struct symbol_table *symbols,
                                  const struct range_index *functions,
                                  const struct range *function) {
    struct elf_section text = elf_file_section_named(vdso, ".text");
    const struct cursor all_code = elf_file_read(vdso, &text);
    const struct range *entry_point = NULL;
    for (size_t i = 0; i < functions->count; i++) {
        const struct range *other = &functions->ranges[i];
        if (other == function)
            continue;
        struct cursor rest = all_code;
        cursor_take(&rest, other->start - text.header.sh_addr);
        struct cursor code = cursor_take(&rest, other->end - other->start);
        uint64_t target;
        if (cpu_decode_lone_jump(code, other->start, &target) && target == function->start) {
            if (entry_point)
                return NULL;
            entry_point = other;
        } else if (may_branch_to(code, other->start, function->start)) {
            return NULL;
        }
    }
    struct symbol symbol;
    if (entry_point && symbol_table_find(symbols, SYMBOL_CODE, entry_point->start, &symbol))
        return symbol.name;
    return NULL;
}
