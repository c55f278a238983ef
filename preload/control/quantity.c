#include "preload/control/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *suffix;
    int64_t factor;
};

/* Largest first; of equal units the first is the one that is printed. */
static const struct unit *const units_of[] = {
    [QUANTITY_COUNT] = (const struct unit[]){{"", 1}, {NULL, 0}},
    [QUANTITY_BYTES] = (const struct unit[]){{"G", 1 << 30},
                                             {"GB", 1 << 30},
                                             {"GiB", 1 << 30},
                                             {"M", 1 << 20},
                                             {"MB", 1 << 20},
                                             {"MiB", 1 << 20},
                                             {"K", 1 << 10},
                                             {"KB", 1 << 10},
                                             {"KiB", 1 << 10},
                                             {"", 1},
                                             {"B", 1},
                                             {NULL, 0}},
    [QUANTITY_NANOSECONDS] = (const struct unit[]){{"h", 3600 * SECOND_NS},
                                                   {"m", 60 * SECOND_NS},
                                                   {"min", 60 * SECOND_NS},
                                                   {"s", SECOND_NS},
                                                   {"sec", SECOND_NS},
                                                   {"", SECOND_NS},
                                                   {"ms", MILLISECOND_NS},
                                                   {"us", MICROSECOND_NS},
                                                   {"ns", 1},
                                                   {NULL, 0}},
};

enum { MOST_DIGITS = 19 }; /* Times the largest factor, this still fits in 128 bits. */

bool quantity_parse(enum quantity quantity, const char *text, int64_t *value) {
    unsigned __int128 digits = 0, divisor = 1;
    int digit_count = 0;
    bool after_point = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        if (++digit_count > MOST_DIGITS)
            return false;
        digits = digits * 10 + (*text - '0');
        divisor *= after_point ? 10 : 1;
    }
    if (!digit_count || (after_point && quantity == QUANTITY_COUNT))
        return false;
    text += strspn(text, " \t");
    for (const struct unit *unit = units_of[quantity]; unit->suffix; unit++) {
        if (strcasecmp(text, unit->suffix) != 0)
            continue;
        unsigned __int128 scaled = digits * unit->factor / divisor;
        /* A value that rounds to 0 would quietly mean "off". */
        if (scaled > INT64_MAX || (digits && !scaled))
            return false;
        *value = (int64_t)scaled;
        return true;
    }
    return false;
}

const char *quantity_format(enum quantity quantity, int64_t value, char text[QUANTITY_TEXT_SIZE]) {
    const struct unit *unit = units_of[quantity];
    while (value % unit->factor)
        unit++;
    snprintf(text, QUANTITY_TEXT_SIZE, "%" PRId64 "%s", value / unit->factor,
             value ? unit->suffix : "");
    return text;
}
