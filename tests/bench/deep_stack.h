/* Thirty functions with frames of different sizes, each of which calls the next. */
#pragma once

#include "tests/programs/clocks.h"

enum { DEEP_FRAMES = 30 };

typedef void deep_work(void *context);

DISTINCT static void frame_30(deep_work *work, void *context) {
    work(context);
}

#define FRAME(number, next)                                               \
    DISTINCT static void frame_##number(deep_work *work, void *context) { \
        char room[8 * (number)];                                          \
        __asm__ volatile("" : : "r"(room) : "memory");                    \
        frame_##next(work, context);                                      \
    }
// clang-format off
FRAME(29, 30) FRAME(28, 29) FRAME(27, 28) FRAME(26, 27) FRAME(25, 26) FRAME(24, 25) FRAME(23, 24)
FRAME(22, 23) FRAME(21, 22) FRAME(20, 21) FRAME(19, 20) FRAME(18, 19) FRAME(17, 18) FRAME(16, 17)
FRAME(15, 16) FRAME(14, 15) FRAME(13, 14) FRAME(12, 13) FRAME(11, 12) FRAME(10, 11) FRAME(9, 10)
FRAME(8, 9) FRAME(7, 8) FRAME(6, 7) FRAME(5, 6) FRAME(4, 5) FRAME(3, 4) FRAME(2, 3) FRAME(1, 2)

static inline void call_deep(deep_work *work, void *context) {
    frame_1(work, context);
}
// clang-format on
