#include "preload/symbols/cpu.h"

#include <elf.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define CALL_REL32 "\xe8"
#define JMP_REL32 "\xe9"
#define JMP_REL8 "\xeb"
#define JMP_THROUGH_RIP_REL32 "\xff\x25"
#define CALL_THROUGH_RIP_REL32 "\xff\x15"
#define PUSH_IMM32 "\x68"
#define NOP1 "\x90"
#define NOP2 "\x66\x90"

enum { SHORT_STUB_SIZE = 8, STUB_SIZE = 16 };

bool cpu_is_own_machine(unsigned elf_machine) {
    return elf_machine == EM_X86_64;
}

enum slot_content cpu_slot_content(unsigned relocation_type) {
    switch (relocation_type) {
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_GLOB_DAT:
        return SLOT_SYMBOL;
    case R_X86_64_IRELATIVE:
        return SLOT_RESOLVER_RESULT;
    default:
        return SLOT_OTHER;
    }
}

bool cpu_is_plt_relocation(unsigned relocation_type) {
    return relocation_type == R_X86_64_JUMP_SLOT;
}

static bool accept(struct cursor *code, const char *opcode) {
    size_t size = strlen(opcode);
    if (cursor_remaining(code) < size || memcmp(code->next, opcode, size) != 0)
        return false;
    code->next += size;
    return true;
}

/* A displacement counts from its own end. `end_address` is the address of code->end. */
static uint64_t read_target(struct cursor *code, uint64_t end_address, size_t size) {
    uint64_t bits = cursor_unsigned(code, size);
    int64_t displacement = size == 1 ? (int8_t)bits : (int32_t)bits;
    return end_address - cursor_remaining(code) + displacement;
}

struct plt_stub cpu_decode_plt_stub(struct cursor code, uint64_t address) {
    uint64_t end_address = address + cursor_remaining(&code);
    struct plt_stub stub = {.kind = STUB_UNKNOWN, .size = STUB_SIZE};
    bool has_endbr = accept(&code, ENDBR64);
    accept(&code, BND_PREFIX);
    if (accept(&code, JMP_THROUGH_RIP_REL32)) {
        stub.kind = STUB_JUMPS_THROUGH_SLOT;
        stub.operand = read_target(&code, end_address, 4);
        /* Linkers do not all set sh_entsize, but the padding tells the size. */
        if (!has_endbr && (accept(&code, NOP1) || accept(&code, NOP2)))
            stub.size = SHORT_STUB_SIZE;
    } else if (has_endbr && accept(&code, PUSH_IMM32)) {
        stub.kind = STUB_BINDS_RELOCATION;
        stub.operand = cursor_unsigned(&code, 4);
    }
    if (code.failed)
        stub.kind = STUB_UNKNOWN;
    return stub;
}

bool cpu_decode_lone_jump(struct cursor code, uint64_t address, uint64_t *target) {
    uint64_t end_address = address + cursor_remaining(&code);
    accept(&code, ENDBR64);
    if (accept(&code, JMP_REL32))
        *target = read_target(&code, end_address, 4);
    else if (accept(&code, JMP_REL8))
        *target = read_target(&code, end_address, 1);
    else
        return false;
    return !code.failed;
}

bool cpu_may_branch_to(struct cursor code, uint64_t address, uint64_t target) {
    uint64_t end_address = address + cursor_remaining(&code);
    return (accept(&code, CALL_REL32) || accept(&code, JMP_REL32)) &&
           read_target(&code, end_address, 4) == target && !code.failed;
}

/* Every four bytes are tried as a displacement that ends its instruction, which the comparison with
 * 0 does not. Only a ModRM byte of 00xxx101 makes it count from there. */
bool cpu_may_load_slot(struct cursor code, uint64_t address, uint64_t slot_address) {
    const uint8_t *bytes = code.next;
    int32_t displacement;
    for (size_t i = 2; i + sizeof displacement <= cursor_remaining(&code); i++) {
        memcpy(&displacement, bytes + i, sizeof displacement);
        if (address + i + sizeof displacement + displacement == slot_address &&
            (bytes[i - 1] & 0xc7) == 0x05 &&
            memcmp(bytes + i - 2, CALL_THROUGH_RIP_REL32, 2) != 0 &&
            memcmp(bytes + i - 2, JMP_THROUGH_RIP_REL32, 2) != 0)
            return true;
    }
    return false;
}
