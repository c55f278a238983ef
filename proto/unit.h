/* The units of time and size that pprof tools convert between. */
#pragma once

#include <stdint.h>

enum unit_dimension { UNIT_OTHER, UNIT_TIME, UNIT_SIZE };

struct unit {
    enum unit_dimension dimension;
    int64_t factor; /* In nanoseconds or bytes; 1 for UNIT_OTHER. It divides any larger factor. */
};

/* Takes the singular, the plural or the symbol, in any case. */
struct unit unit_from_name(const char *name);
