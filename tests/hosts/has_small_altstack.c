/* A crash reporter sets up an alternate stack with room for one signal frame; another, built for
 * older CPUs, one with room for none, which it never needs. Samples must overflow neither. */
#include "signals.h"

#include <sys/mman.h>
#include <unistd.h>

static void use_stack_of(size_t size) {
    enum { GUARD = 65536 };
    char *memory = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && !mprotect(memory + GUARD, size, PROT_READ | PROT_WRITE));
    /* Some kernels refuse a stack that is too small. */
    sigaltstack(&(stack_t){.ss_sp = memory + GUARD, .ss_size = size}, NULL);
}

static void on_signal(int number) {
    compute();
}

static void handle_on_stack(int number) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(!sigaction(number, &action, NULL));
}

int main(void) {
    handle_on_stack(SIGUSR1);
    use_stack_of(sysconf(_SC_MINSIGSTKSZ) + 512);
    handle_on_stack(SIGUSR2);
    for (int number = SIGUSR1; !has_used_ms(250); number ^= SIGUSR1 ^ SIGUSR2) {
        struct sigaction action = action_of(number);
        CHECK(!sigismember(&action.sa_mask, SIGURG) && !raise(number));
        compute();
    }
    use_stack_of(2048);
    while (!has_used_ms(500))
        compute();
    puts("ok");
    return 0;
}
