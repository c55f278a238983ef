/* A library that stands for SDL or GLX. */
#pragma once

#include <stdint.h>

typedef double four_doubles __attribute__((vector_size(32)));

#define SCREEN_ARGUMENTS 1, 2, 3, 4, 5, 6, 7, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5

/* Each aborts unless it gets the arguments that it expects, and returns when it was entered. */
int64_t screen_present(long a, long b, long c, long d, long e, long f, long on_stack, ...);
__attribute__((target("avx"))) int64_t screen_blend(four_doubles one_to_four);

/* If anything defines it, the library calls it as it loads. */
__attribute__((weak)) void screen_is_ready(void);

/* As the library itself sees it. */
void *screen_address_of_present(void);
