#include "preload/recorder/cpu_stubs.h"

#include <cpuid.h>
#include <stdbool.h>

__attribute__((used)) INTERNAL bool cpu_stubs_have_xsave;

void cpu_stubs_prepare(void) {
    static bool is_prepared;
    unsigned eax, ebx, ecx, edx;
    if (!is_prepared)
        cpu_stubs_have_xsave = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE;
    is_prepared = true;
}

_Static_assert(STUB_COUNT == 256 && STUB_BYTES == 16, "the code below has these numbers");

/* No register is free: rax counts vector arguments, r10 is the static chain, and mold's PLT passes
 * an index in r11. So the stub's number, and then the target, lie in the red zone.
 * State 0x46 is xmm, ymm and zmm 0 to 15. It ends at byte 1664, and its header starts at 512. */
__asm__(".pushsection .text\n"
        ".globl cpu_stubs\n"
        ".hidden cpu_stubs\n"
        ".type cpu_stubs, @function\n"
        ".balign 16\n"
        "cpu_stubs:\n"
        ".cfi_startproc\n"
        ".set .Lnumber, 0\n"
        ".rept 256\n"
        "    endbr64\n"
        "    movb $.Lnumber, -16(%rsp)\n"
        "    jmp .Lpass\n"
        "    .balign 16\n"
        "    .set .Lnumber, .Lnumber + 1\n"
        ".endr\n"
        ".Lpass:\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    sub $8, %rsp\n"
        "    .irp name, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n"
        "        push %\\name\n"
        "    .endr\n"
        "    sub $1664, %rsp\n"
        "    and $-64, %rsp\n"
        "    cmpb $0, cpu_stubs_have_xsave(%rip)\n"
        "    je 1f\n"
        "    xor %edx, %edx\n"
        "    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568\n"
        "        mov %rdx, \\offset(%rsp)\n"
        "    .endr\n"
        "    mov $0x46, %eax\n"
        "    xsave (%rsp)\n"
        "    jmp 2f\n"
        "1:  fxsave (%rsp)\n"
        "2:  movzbl -8(%rbp), %edi\n"
        "    mov 8(%rbp), %rsi\n"
        "    call got_slots_pass\n"
        "    mov %rax, -8(%rbp)\n"
        "    cmpb $0, cpu_stubs_have_xsave(%rip)\n"
        "    je 3f\n"
        "    xor %edx, %edx\n"
        "    mov $0x46, %eax\n"
        "    xrstor (%rsp)\n"
        "    jmp 4f\n"
        "3:  fxrstor (%rsp)\n"
        "4:  lea -80(%rbp), %rsp\n"
        "    .irp name, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax\n"
        "        pop %\\name\n"
        "    .endr\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    .cfi_restore %rbp\n"
        "    jmp *-16(%rsp)\n"
        ".cfi_endproc\n"
        ".size cpu_stubs, . - cpu_stubs\n"
        ".popsection\n");
