/* Runs generated code, as a JIT compiler does, and leaves the perf map to the test. It prints its
 * pid and where the code is. Then, for each number of milliseconds that it reads, the code spins
 * and calls `work` by turns, and it prints how many bytes `work` has allocated. */
#include "tests/programs/clocks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1000 };

static const unsigned char code[] = {
    0x55,                         /* push %rbp */
    0x48, 0x89, 0xe5,             /* mov %rsp, %rbp */
    0xb9, 0x00, 0x00, 0x10, 0x00, /* mov $0x100000, %ecx */
    0xff, 0xc9, 0x75, 0xfc,       /* 1: dec %ecx; jnz 1b */
    0xff, 0xd7,                   /* call *%rdi */
    0x5d, 0xc3,                   /* pop %rbp; ret */
};

static long allocated_bytes;

DISTINCT static void work(void) {
    void *volatile block = malloc(BLOCK_BYTES);
    free(block);
    allocated_bytes += BLOCK_BYTES;
}

int main(void) {
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*generated)(void (*)(void)) = memcpy(page, code, sizeof code);
    printf("%d %p %zx %p\n", getpid(), page, sizeof code, (void *)work);
    fflush(stdout);
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        int64_t end_ns = thread_cpu_ns() + strtol(line, NULL, 10) * MILLISECOND;
        do
            generated(work);
        while (thread_cpu_ns() < end_ns);
        printf("%ld\n", allocated_bytes);
    }
    return 0;
}
