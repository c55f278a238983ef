/* Steps through the code of the compiler's start files, and allocates at each instruction.
 * Prints how many there were. */
#include "tests/programs/clocks.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

extern void _init(void), _fini(void), (*__init_array_start[])(void), (*__fini_array_start[])(void);

static void *volatile block;
static volatile int steps;

/* The start files call these two, which keep the steps inside this program. */
DISTINCT void __gmon_start__(void) {
}

DISTINCT void __cxa_finalize(void *binary) {
    (void)binary;
}

DISTINCT static void note_step(int number) {
    (void)number;
    block = malloc(1); // NOLINT(bugprone-signal-handler): no step is inside malloc
    steps++;
}

/* Sets the trap flag around the call. Its frame is found only with the right frame pointer. */
void step_through(void (*function)(void));
__asm__(".text\n.type step_through, @function\nstep_through:\n.cfi_startproc\n"
        "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp, -16\n"
        "mov %rsp, %rbp\n.cfi_def_cfa_register rbp\n"
        "pushf\norl $0x100, (%rsp)\npopf\n"
        "call *%rdi\n"
        "pushf\nandl $~0x100, (%rsp)\npopf\n"
        "pop %rbp\n.cfi_def_cfa rsp, 8\nret\n"
        ".cfi_endproc\n.size step_through, . - step_through");

int main(void) {
    signal(SIGTRAP, note_step);
    step_through(_init);
    step_through(__init_array_start[0]);
    step_through(__fini_array_start[0]);
    step_through(_fini);
    printf("{\"steps\": %d}\n", steps);
    return 0;
}
