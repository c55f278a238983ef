/* Everything that depends on the CPU: x86-64. May be used anywhere, signal handlers included. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#define CPU_LIBUNWIND_FILE "libunwind-x86_64.so.8"
#define CPU_LIBUNWIND_PREFIX "_Ux86_64_"
#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

/* DWARF's numbering, which libunwind shares. */
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };
enum {
    REGISTERS_OF_FRAME = 1 << REGISTER_FP | 1 << REGISTER_SP | 1 << REGISTER_PC,
    REGISTERS_KEPT_BY_CALLS = REGISTERS_OF_FRAME | 1 << 3 | 0xf << 12,
};

enum {
    USER_ADDRESS_BITS = 47,
    RED_ZONE_BYTES = 128,
    RETURN_ADDRESS_BELOW_CFA = 8,
    FRAME_RECORD_BYTES = 16, /* What a frame pointer points at: the old one, a return address. */
    CODE_PATTERN_BYTES = 9,  /* The most that the two tests of code below read. */
};

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* One bit for each. */
};

static inline __attribute__((always_inline)) void registers_capture(struct registers *registers) {
    __asm__ volatile("mov %%rbx, 24(%0)\n\tmov %%rbp, 48(%0)\n\tmov %%rsp, 56(%0)\n\t"
                     "mov %%r12, 96(%0)\n\tmov %%r13, 104(%0)\n\t"
                     "mov %%r14, 112(%0)\n\tmov %%r15, 120(%0)\n\t"
                     "lea 0(%%rip), %%rax\n\tmov %%rax, 128(%0)"
                     :
                     : "r"(registers->value)
                     : "rax", "memory");
    registers->known = REGISTERS_KEPT_BY_CALLS;
}

static inline void registers_from_signal(struct registers *registers, const ucontext_t *context) {
    static const uint8_t saved_as[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = context->uc_mcontext.gregs[saved_as[i]];
    registers->known = (1u << REGISTER_COUNT) - 1;
}

static inline uint64_t context_sp(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_RSP];
}

/* The resume flag is set from a breakpoint's hit until its instruction has run. */
static inline bool context_may_be_at_breakpoint(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_EFL] & 1 << 16;
}

/* `sp` is as it was at a function's first instruction. */
static inline uint64_t return_address_at_entry(uint64_t sp) {
    uint64_t address;
    __builtin_memcpy(&address, (const void *)sp, sizeof address);
    return address;
}

static inline bool relocation_fills_got_slot(unsigned type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

/* When a handler returns, the stack pointer is at the ucontext_t that the kernel saved. */
static inline bool code_returns_from_signal(const uint8_t *code) {
    return !memcmp(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", CODE_PATTERN_BYTES);
}

/* For code without unwind data: whether the return address is on top of the stack, as it is in a
 * PLT stub, at a function's first instruction and at its last. */
static inline bool code_has_no_frame(const uint8_t *code) {
    return code[0] == 0x55 || code[0] == 0xc3 || !memcmp(code, "\xf3\x0f\x1e\xfa", 4) ||
           !memcmp(code, "\xff\x25", 2) || !memcmp(code, "\xf2\xff\x25", 3);
}

static inline void cpu_call_on_stack(void (*function)(void *), void *argument, void *stack_top) {
    __asm__ volatile("mov %%rsp, %%rbx\n\tmov %2, %%rsp\n\tcall *%1\n\tmov %%rbx, %%rsp"
                     : "+D"(argument), "+S"(function), "+d"(stack_top)
                     :
                     : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2",
                       "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                       "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
}

/* As the kernel starts a program. rdx may hold a function for atexit. */
static inline void cpu_enter_program(const char *entry, const uint64_t *stack) {
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "S"(stack), "D"(entry), "d"(0L) : "memory");
}

/* Around floating-point arithmetic that starts from memory and ends there: the host may trap on an
 * inexact result, look at the flags, or have changed the rounding. */
static inline uint32_t cpu_borrow_floating_point(void) {
    uint32_t saved, plain = 0x1f80;
    __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(saved) : "m"(plain) : "memory");
    return saved;
}

static inline void cpu_return_floating_point(uint32_t saved) {
    __asm__ volatile("ldmxcsr %0" : : "m"(saved) : "memory");
}

/* Returns minus the error number on failure. Leaves errno alone and is no cancellation point. */
static inline long cpu_system_call(long number, const long arguments[6]) {
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

/* Relaxed loads for the hooks' fast paths. Compilers do not fold an atomic load into a comparison.
 */
static inline bool cpu_short_is_set(const _Atomic uint16_t *value) {
    bool is_set;
    __asm__ volatile("cmpw $0, %1" : "=@ccne"(is_set) : "m"(*(const uint16_t *)value));
    return is_set;
}

static inline bool cpu_word_is_below(const _Atomic uint64_t *word, uint64_t value) {
    bool is_below;
    __asm__ volatile("cmpq %2, %1" : "=@ccb"(is_below) : "m"(*(const uint64_t *)word), "r"(value));
    return is_below;
}

static inline void cpu_pause(void) {
    __builtin_ia32_pause();
}
