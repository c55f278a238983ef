/* Errors and warnings. */
#pragma once

#include <stdbool.h>

enum { EXIT_USAGE = 2 };

/* Writes one line to stderr, after "prof: ". Paths and names among the arguments stay plain text.
 * Returns false, so that a function can complain and fail in one statement. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);
