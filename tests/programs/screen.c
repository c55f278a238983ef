#include "tests/programs/screen.h"

#include "tests/programs/clocks.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>

__attribute__((constructor)) static void start(void) {
    if (screen_is_ready)
        screen_is_ready();
}

int64_t screen_present(long a, long b, long c, long d, long e, long f, long on_stack, ...) {
    int64_t entered_ns = wall_ns();
    if (a != 1 || b != 2 || c != 3 || d != 4 || e != 5 || f != 6 || on_stack != 7)
        abort();
    va_list reals;
    va_start(reals, on_stack);
    for (int i = 1; i <= 8; i++)
        if (va_arg(reals, double) != i + 0.5)
            abort();
    va_end(reals);
    return entered_ns;
}

__attribute__((target("avx"))) int64_t screen_blend(four_doubles one_to_four) {
    for (int i = 0; i < 4; i++)
        if (one_to_four[i] != i + 1)
            abort();
    return wall_ns();
}

void *screen_address_of_present(void) {
    return dlsym(RTLD_DEFAULT, "screen_present");
}
