/* Usage: odd_frames PLUGIN
 * Spends CPU time, and allocates once, under each kind of frame that is hard to unwind. */
#include "tests/programs/clocks.h"

#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

#define EACH_NS (150 * MILLISECOND)

static void *volatile block;
static int64_t leaf_ns = EACH_NS;

DISTINCT static void leaf(void) {
    block = malloc(1000);
    spin_for(leaf_ns);
}

DISTINCT static void handle_signal(int number) {
    (void)number;
    leaf();
}

DISTINCT static void through_signal(int flags) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
}

DISTINCT static void through_signal_stack(void) {
    static char stack[65536];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    through_signal(SA_ONSTACK);
}

/* An over-aligned local beside alloca makes gcc describe the frame with a DWARF expression. */
DISTINCT static void through_realigned(size_t size) {
    _Alignas(128) volatile char aligned[128];
    volatile char *dynamic = alloca(size);
    aligned[0] = dynamic[0] = 1;
    leaf();
    dynamic[1] = aligned[0];
}

DISTINCT static void through_huge_frame(void) {
    volatile char room[5 << 20];
    room[0] = 1;
    leaf();
    room[1] = room[0];
}

/* As the loader's lazy binding does, this keeps its frame's address in rbx. */
void through_other_register(void (*function)(void));
__asm__(".text\n.type through_other_register, @function\nthrough_other_register:\n"
        ".cfi_startproc\npush %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset rbx, -16\n"
        "mov %rsp, %rbx\n.cfi_def_cfa_register rbx\nand $-64, %rsp\ncall *%rdi\n"
        "mov %rbx, %rsp\n.cfi_def_cfa_register rsp\npop %rbx\n.cfi_def_cfa_offset 8\nret\n"
        ".cfi_endproc\n.size through_other_register, . - through_other_register");

void through_no_unwind_data(void (*function)(void));
__asm__(".text\n.type through_no_unwind_data, @function\nthrough_no_unwind_data:\n"
        "push %rbp\nmov %rsp, %rbp\nsub $48, %rsp\ncall *%rdi\nleave\nret\n"
        ".size through_no_unwind_data, . - through_no_unwind_data");

/* Also without unwind data. The next function's `ret` comes straight after its call of abort. */
void through_dead_end(void (*function)(void));
__asm__(".text\n.type through_dead_end, @function\nthrough_dead_end:\n"
        "push %rbp\nmov %rsp, %rbp\npush $0\npush $0\ncall *%rdi\n"
        "mov $1, %eax\ntest %rax, %rax\nje 1f\nleave\nret\n1: call abort@PLT\n"
        ".size through_dead_end, . - through_dead_end\nret");

DISTINCT static void through_vdso(void) {
    for (int64_t end_ns = thread_cpu_ns() + EACH_NS; thread_cpu_ns() < end_ns;)
        for (int i = 0; i < 10000; i++)
            wall_ns();
}

/* An interrupt lands after the slowest instruction. Here that is the call, which has to fetch the
 * stub's address from memory, and so samples land in the stub. */
DISTINCT static void through_plt(void) {
    static size_t (*volatile stub)(void);
    __asm__("lea __ctype_get_mb_cur_max@PLT(%%rip), %0" : "=r"(stub));
    for (int64_t end_ns = thread_cpu_ns() + EACH_NS; thread_cpu_ns() < end_ns;) {
        for (int i = 0; i < 1000; i++) {
            __asm__ volatile("clflush %0; mfence" : "+m"(stub));
            __asm__ volatile("call *%0"
                             :
                             : "m"(stub)
                             : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
                               "memory");
        }
    }
}

DISTINCT static void through_late_library(const char *path) {
    void (*call_back)(void (*)(void)) = dlsym(dlopen(path, RTLD_NOW), "plugin_call_back");
    call_back(leaf);
}

DISTINCT static void recurse(int depth) {
    if (depth)
        recurse(depth - 1);
    else
        leaf();
}

int main(int count, char **arguments) {
    if (count != 2)
        return 2;
    through_signal(0);
    through_signal_stack();
    through_realigned(100 + count);
    through_huge_frame();
    through_other_register(leaf);
    through_no_unwind_data(leaf);
    through_dead_end(leaf);
    through_vdso();
    through_plt();
    through_late_library(arguments[1]);
    /* So few of these large samples that the channel holds them all, if the collector is late. */
    leaf_ns = 15 * MILLISECOND;
    recurse(999);
    return 0;
}
