/* Counts, sizes and times as people write them: 250, 512K, 1.5GiB, 10ms, 2 m.
 * Allocates nothing; may be called anywhere but in a signal handler, a host's start-up included. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum quantity { QUANTITY_COUNT, QUANTITY_BYTES, QUANTITY_NANOSECONDS };

enum { QUANTITY_TEXT_SIZE = 32 };

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

/* Refuses negative values, overflow, and fractions of a count. A bare time is seconds. */
bool quantity_parse(enum quantity quantity, const char *text, int64_t *value);

/* Uses the largest unit that loses nothing, so that the text parses back to `value`. */
const char *quantity_format(enum quantity quantity, int64_t value, char text[QUANTITY_TEXT_SIZE]);
