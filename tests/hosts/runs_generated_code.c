/* A JIT compiler's code has no unwind data, keeps anything in the frame pointer, calls back into
 * the program, and is soon unmapped. Following it must neither fault nor loop. */
#include "host.h"

#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = 4096 };
typedef void generated(uintptr_t frame_pointer, void (*callback)(void));

static const unsigned char code[] = {
    0x55,                         /* push %rbp */
    0x48, 0x89, 0xfd,             /* mov %rdi, %rbp */
    0xb9, 0x00, 0x00, 0x01, 0x00, /* mov $65536, %ecx */
    0xff, 0xc9, 0x75, 0xfc,       /* 1: dec %ecx; jnz 1b */
    0xff, 0xd6,                   /* call *%rsi */
    0x5d, 0xc3,                   /* pop %rbp; ret */
};

static void callback(void) {
    compute();
    churn();
}

int main(void) {
    uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)callback + 1}, noise[64];
    for (int round = 0; !has_used_ms(500); round++) {
        char *pages = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        char *start = pages + PAGE - sizeof code;
        CHECK(!mprotect(pages, PAGE, PROT_READ | PROT_WRITE));
        memcpy(start, code, sizeof code);
        CHECK(!mprotect(pages, PAGE, round % 2 ? PROT_EXEC : PROT_READ | PROT_EXEC));
        for (int i = 0; i < 64; i++)
            noise[i] = (i % 2 ? (uintptr_t)printf : (uintptr_t)noise) + random() % 65536;
        const uintptr_t garbage[] = {0,
                                     1,
                                     -8,
                                     UINT64_C(1) << 47,
                                     (uintptr_t)pages + PAGE - 8,
                                     (uintptr_t)cycle,
                                     (uintptr_t)noise};
        for (size_t i = 0; i < sizeof garbage / sizeof *garbage; i++)
            ((generated *)start)(garbage[i], callback);
        CHECK(!munmap(pages, 2 * PAGE));
    }
    puts("ok");
    return 0;
}
