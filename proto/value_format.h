/* Values as people read them. */
#pragma once

#include <stdint.h>

struct value_text {
    char text[40];
};

/* A time or size gets three digits and a fitting unit: "1.25 s", "310 KiB". A value in any other
 * unit is given in full, as a bare number. So is 0. */
struct value_text value_format(int64_t value, const char *unit);

/* 0 if the total is. */
double value_percent(int64_t value, int64_t total);

/* The same as value_format, with a + before a gain. */
struct value_text value_format_change(int64_t value, const char *unit);
