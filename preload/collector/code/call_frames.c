#include "preload/collector/code/call_frames.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/table.h"
#include "preload/symbols/vdso.h"
#include "proto/array.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>

enum { MOST_KNOWN_RULES = 16384 };

struct known_rule {
    uint64_t address;
    Dwarf_Frame *rule; /* NULL if there is none. */
};

struct call_frames {
    struct elf_file *file;
    Dwarf_CFI *data;
    struct table rules;
};

/* The link sends libdw here. It asks only which registers a call keeps, which cpu.h knows, and the
 * real function would add every CPU's tables to the collector: 440 KB that each first host copies.
 */
void *__wrap_ebl_openbackend(Elf *elf) {
    (void)elf;
    return NULL;
}

void __wrap_ebl_closebackend(void *backend) {
    (void)backend;
}

static struct call_frames *read_from(struct elf_file *file) {
    struct call_frames frames = {file, file ? dwarf_getcfi_elf(file->elf) : NULL,
                                 TABLE_OF(struct known_rule, address)};
    if (file && file->fd >= 0) {
        elf_cntl(file->elf, ELF_C_FDDONE);
        loop_close(&file->fd);
    }
    return XDUP(struct call_frames, &frames);
}

struct call_frames *call_frames_open(int fd) {
    return read_from(elf_file_open(fd));
}

struct call_frames *call_frames_open_vdso(void) {
    return read_from(vdso_open());
}

static void forget_rules(struct call_frames *frames) {
    TABLE_FOR_EACH(const struct known_rule, known, &frames->rules)
        free(known->rule);
    table_clear(&frames->rules);
}

void call_frames_close(struct call_frames *frames) {
    if (!frames)
        return;
    forget_rules(frames);
    dwarf_cfi_end(frames->data);
    elf_file_close(frames->file);
    free(frames);
}

static Dwarf_Frame *rule_for(struct call_frames *frames, uint64_t address) {
    if (table_count(&frames->rules) >= MOST_KNOWN_RULES)
        forget_rules(frames);
    bool is_new;
    struct known_rule *known = table_add(&frames->rules, &address, &is_new);
    if (is_new && (!frames->data || dwarf_cfi_addrframe(frames->data, address, &known->rule)))
        known->rule = NULL;
    return known->rule;
}

struct evaluation {
    const struct registers *registers;
    struct word_reader *memory;
    uint64_t cfa;
};

static bool read_register(const struct registers *registers, uint64_t number, uint64_t offset,
                          uint64_t *value) {
    if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->value[number] + offset;
    return true;
}

/* The rules of code that calls on are chains of these operations, which need no stack. */
static bool apply(const struct evaluation *frame, const Dwarf_Op *operation, uint64_t *value) {
    if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31)
        return read_register(frame->registers, operation->atom - DW_OP_breg0, operation->number,
                             value);
    switch (operation->atom) {
    case DW_OP_bregx:
        return read_register(frame->registers, operation->number, operation->number2, value);
    case DW_OP_regx:
        return read_register(frame->registers, operation->number, 0, value);
    case DW_OP_call_frame_cfa:
        *value = frame->cfa;
        return true;
    case DW_OP_plus_uconst:
        *value += operation->number;
        return true;
    case DW_OP_deref:
        return frame->memory->read(frame->memory, *value, value);
    default:
        return operation->atom == DW_OP_stack_value;
    }
}

static bool evaluate(const struct evaluation *frame, const Dwarf_Op *operations, size_t count,
                     uint64_t *value) {
    *value = 0;
    for (size_t i = 0; i < count; i++)
        if (!apply(frame, &operations[i], value))
            return false;
    return count > 0;
}

enum recovery { RECOVERED, NOT_SAVED, NOT_RECOVERED };

static enum recovery recover(const struct evaluation *frame, Dwarf_Frame *rule, int number,
                             uint64_t *value) {
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(rule, number, room, &operations, &count))
        return NOT_RECOVERED;
    if (!count)
        return NOT_SAVED;
    uint8_t last = operations[count - 1].atom;
    bool is_in_memory = last != DW_OP_stack_value && last != DW_OP_regx;
    return evaluate(frame, operations, count, value) &&
                   (!is_in_memory || frame->memory->read(frame->memory, *value, value))
               ? RECOVERED
               : NOT_RECOVERED;
}

enum frame_step call_frames_step(struct call_frames *frames, uint64_t address,
                                 struct registers *registers, struct word_reader *memory) {
    Dwarf_Frame *rule = rule_for(frames, address);
    bool is_signal;
    if (!rule || dwarf_frame_info(rule, NULL, NULL, &is_signal) != REGISTER_PC)
        return FRAME_HAS_NO_DATA;
    struct evaluation frame = {registers, memory, 0};
    struct registers caller = {0};
    Dwarf_Op *operations;
    size_t count;
    uint64_t cfa;
    if (dwarf_frame_cfa(rule, &operations, &count) || !evaluate(&frame, operations, count, &cfa))
        return FRAME_IS_UNREADABLE;
    frame.cfa = cfa;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (!is_signal && !(REGISTERS_KEPT_BY_CALLS >> number & 1))
            continue;
        enum recovery recovery = recover(&frame, rule, number, &caller.value[number]);
        if (number == REGISTER_PC && recovery != RECOVERED)
            return recovery == NOT_SAVED ? FRAME_IS_ROOT : FRAME_IS_UNREADABLE;
        if (recovery == NOT_SAVED && number == REGISTER_SP)
            caller.value[number] = cfa;
        else if (recovery == NOT_RECOVERED ||
                 (recovery == NOT_SAVED &&
                  !read_register(registers, number, 0, &caller.value[number])))
            continue;
        caller.known |= 1u << number;
    }
    *registers = caller;
    return is_signal ? FRAME_INTERRUPTED : FRAME_RETURNS;
}
