/* Usage: distinct_stacks COUNT
 * Allocates once for each number below COUNT, under a stack that spells the number in six digits.
 * The block's size is the number modulo 251, plus one. */
#include "tests/stress/cues.h"

enum { DIGITS = 6 };

typedef void digit_function(long rest, int digits_left, size_t size);
static digit_function *const digits[10];

#define DIGIT(digit)                                                              \
    DISTINCT static void digit_##digit(long rest, int digits_left, size_t size) { \
        if (digits_left)                                                          \
            digits[rest % 10](rest / 10, digits_left - 1, size);                  \
        else                                                                      \
            allocate_and_free(size);                                              \
    }
DIGIT(0)
DIGIT(1)
DIGIT(2)
DIGIT(3)
DIGIT(4)
DIGIT(5)
DIGIT(6)
DIGIT(7)
DIGIT(8)
DIGIT(9)

static digit_function *const digits[10] = {digit_0, digit_1, digit_2, digit_3, digit_4,
                                           digit_5, digit_6, digit_7, digit_8, digit_9};

int main(int count, char **arguments) {
    require(count == 2, "usage");
    long stacks = strtol(arguments[1], NULL, 10);
    answer_and_wait(0);
    for (long number = 0; number < stacks; number++)
        digits[number % 10](number / 10, DIGITS - 1, number % 251 + 1);
    answer_and_wait(0);
    return 0;
}
