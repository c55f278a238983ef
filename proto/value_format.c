#include "proto/value_format.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/profile.h"
#include "proto/unit.h"

struct scale {
    const char *symbol;
    double factor;
};

/* Time stops at seconds: minutes and hours in the same column are hard to compare. */
static const struct scale time_scales[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {0}};
static const struct scale size_scales[] = {
    {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}, {0},
};

struct value_text value_format(int64_t value, const char *unit_name) {
    struct value_text result;
    struct unit unit = unit_from_name(unit_name);
    if (value == 0 || unit.dimension == UNIT_OTHER) {
        snprintf(result.text, sizeof result.text, "%" PRId64, value);
        return result;
    }

    /* The thresholds are where rounding would add a digit. */
    const struct scale *scale = unit.dimension == UNIT_TIME ? time_scales : size_scales;
    double amount = (double)profile_value_magnitude(value) * (double)unit.factor;
    while (scale[1].symbol && amount / scale->factor >= scale[1].factor / scale->factor - 0.5)
        scale++;
    amount /= scale->factor;
    int decimals = scale->factor == 1 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value < 0 ? -amount : amount,
             scale->symbol);
    return result;
}

double value_percent(int64_t value, int64_t total) {
    return total == 0 ? 0 : 100 * (double)value / (double)total;
}

struct value_text value_format_change(int64_t value, const char *unit) {
    struct value_text bare = value_format(value, unit), result;
    snprintf(result.text, sizeof result.text, "%s%.38s", value > 0 ? "+" : "", bare.text);
    return result;
}
