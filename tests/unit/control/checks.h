/* cmocka, with the headers that it needs first, and checks that it lacks. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <libiberty/libiberty.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static inline void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

/* cmocka's own compares floats. */
static inline void assert_close(double value, double expected) {
    if (!(fabs(value - expected) <= fabs(expected) * 1e-12))
        fail_msg("%.17g is not %.17g", value, expected);
}
