/* A fiber library moves the stack pointer itself, to short-lived stacks between guard pages.
 * The unwind data of its switch is then wrong, and points into the guard. */
#include "host.h"

#include <sys/mman.h>

enum { GUARD = 65536, STACK_BYTES = 32768 };

void call_on_stack(void (*function)(void), void *top);
__asm__(".pushsection .text\n"
        "call_on_stack: .cfi_startproc\n"
        "push %rbp; .cfi_adjust_cfa_offset 8\n"
        "push %rbx; .cfi_adjust_cfa_offset 8\n"
        "mov %rsp, %rbx; mov %rsi, %rsp; mov %rsi, %rbp\n"
        "call *%rdi\n"
        "mov %rbx, %rsp; pop %rbx; pop %rbp; ret\n"
        ".cfi_endproc; .popsection");

static void fiber(void) {
    churn_for_ms(2);
}

static void *run_fibers(void *unused) {
    const size_t size = GUARD + STACK_BYTES + GUARD;
    while (!has_used_ms(500)) {
        char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(!mprotect(memory + GUARD, STACK_BYTES, PROT_READ | PROT_WRITE));
        call_on_stack(fiber, memory + GUARD + STACK_BYTES);
        CHECK(!munmap(memory, size));
    }
    return NULL;
}

int main(void) {
    pthread_t other = start_thread(run_fibers, NULL);
    run_fibers(NULL);
    join_thread(other);
    puts("ok");
    return 0;
}
