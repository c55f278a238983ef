#include "proto/unit.h"

#include <libiberty/libiberty.h>
#include <strings.h>

static const struct {
    const char *names[3];
    struct unit unit;
} known_units[] = {
    {{"nanoseconds", "nanosecond", "ns"}, {UNIT_TIME, 1}},
    {{"microseconds", "microsecond", "us"}, {UNIT_TIME, 1000}},
    {{"milliseconds", "millisecond", "ms"}, {UNIT_TIME, 1000000}},
    {{"seconds", "second", "s"}, {UNIT_TIME, 1000000000}},
    {{"minutes", "minute", "min"}, {UNIT_TIME, 60 * INT64_C(1000000000)}},
    {{"hours", "hour", "hr"}, {UNIT_TIME, 3600 * INT64_C(1000000000)}},
    {{"bytes", "byte", "b"}, {UNIT_SIZE, 1}},
    {{"kilobytes", "kilobyte", "kb"}, {UNIT_SIZE, INT64_C(1) << 10}},
    {{"megabytes", "megabyte", "mb"}, {UNIT_SIZE, INT64_C(1) << 20}},
    {{"gigabytes", "gigabyte", "gb"}, {UNIT_SIZE, INT64_C(1) << 30}},
    {{"terabytes", "terabyte", "tb"}, {UNIT_SIZE, INT64_C(1) << 40}},
};

struct unit unit_from_name(const char *name) {
    for (size_t i = 0; i < ARRAY_SIZE(known_units); i++)
        for (size_t j = 0; j < ARRAY_SIZE(known_units[i].names); j++)
            if (strcasecmp(name, known_units[i].names[j]) == 0)
                return known_units[i].unit;
    return (struct unit){UNIT_OTHER, 1};
}
