#include "preload/symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { FORMAT_MASK = 0x0f };

struct eh_frame {
    struct cursor bytes;
    uint64_t address;
    const unsigned char *elf_ident;
};

/* What a CIE says about the FDEs that refer to it. */
struct common_entry {
    Dwarf_Off offset;
    uint8_t address_encoding; /* DW_EH_PE_omit when the entry is not understood. */
    bool is_signal_frame;
};

static uint64_t read_number(struct cursor *cursor, uint8_t encoding) {
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_unsigned(cursor, 4);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return (int16_t)cursor_unsigned(cursor, 2);
    case DW_EH_PE_uleb128:
        return cursor_uleb128(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb128(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

/* `own_address` is where the encoded pointer itself lies. */
static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t own_address) {
    uint64_t number = read_number(cursor, encoding);
    if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
        return own_address + number;
    if ((encoding & ~FORMAT_MASK) != DW_EH_PE_absptr)
        cursor_fail(cursor);
    return number;
}

static struct eh_frame find_eh_frame(const struct elf_file *file) {
    struct elf_section section = elf_file_section_named(file, ".eh_frame");
    struct eh_frame frame = {
        .bytes = elf_file_read(file, &section),
        .address = section.header.sh_addr,
        .elf_ident = (const unsigned char *)elf_getident(file->elf, NULL),
    };
    GElf_Phdr segment;
    if (section.handle || !elf_file_find_segment(file, PT_GNU_EH_FRAME, &segment))
        return frame;

    /* Without section headers, .eh_frame_hdr still points to it. */
    enum { POINTER_OFFSET = 4 };
    struct cursor header = elf_file_read_from(file, segment.p_vaddr);
    struct cursor prefix = cursor_take(&header, POINTER_OFFSET);
    unsigned version = cursor_unsigned(&prefix, 1), encoding = cursor_unsigned(&prefix, 1);
    frame.address = read_pointer(&header, encoding, segment.p_vaddr + POINTER_OFFSET);
    if (version == 1 && !header.failed)
        frame.bytes = elf_file_read_from(file, frame.address);
    return frame;
}

static int read_entry(const struct eh_frame *frame, Dwarf_Off offset, Dwarf_Off *next_offset,
                      Dwarf_CFI_Entry *entry) {
    Elf_Data data = {.d_buf = (void *)frame->bytes.next, .d_size = cursor_remaining(&frame->bytes)};
    if (offset >= data.d_size || !frame->elf_ident)
        return -1;
    return dwarf_next_cfi(frame->elf_ident, &data, true, offset, next_offset, entry);
}

static struct common_entry read_common_entry(const struct eh_frame *frame, Dwarf_Off offset) {
    const struct common_entry unknown = {.offset = offset, .address_encoding = DW_EH_PE_omit};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next_offset;
    if (read_entry(frame, offset, &next_offset, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
        return unknown;

    struct common_entry common = {.offset = offset, .address_encoding = DW_EH_PE_absptr};
    struct cursor data = cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
    for (const char *letter = entry.cie.augmentation; *letter; letter++) {
        if (*letter == 'R')
            common.address_encoding = cursor_unsigned(&data, 1);
        else if (*letter == 'P')
            read_number(&data, cursor_unsigned(&data, 1));
        else if (*letter == 'L')
            cursor_take(&data, 1);
        else if (*letter == 'S')
            common.is_signal_frame = true;
        else if (*letter != 'z')
            return unknown;
    }
    return data.failed ? unknown : common;
}

void eh_frame_index_functions(const struct elf_file *file, struct range_index *functions) {
    struct eh_frame frame = find_eh_frame(file);
    struct common_entry common = {.offset = UINT64_MAX, .address_encoding = DW_EH_PE_omit};
    Dwarf_CFI_Entry entry;
    Dwarf_Off offset = 0;
    while (read_entry(&frame, offset, &offset, &entry) == 0) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        if (entry.fde.CIE_pointer != common.offset)
            common = read_common_entry(&frame, entry.fde.CIE_pointer);
        struct cursor fields = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
        uint64_t own_address = frame.address + (entry.fde.start - frame.bytes.next);
        uint64_t start = read_pointer(&fields, common.address_encoding, own_address);
        uint64_t size = read_number(&fields, common.address_encoding);
        if (!fields.failed && start != 0)
            range_index_add(functions, start, start + size, start + common.is_signal_frame);
    }
    range_index_sort(functions);
}
