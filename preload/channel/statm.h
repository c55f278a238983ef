/* The text of /proc/PID/statm, by which both sides can weigh a purge. Usable anywhere. */
#pragma once

#include "preload/channel/layout.h"

enum { STATM_TEXT_SIZE = 128 };

/* Resident memory that no file backs, or FIGURE_UNKNOWN. */
static inline int64_t statm_anonymous_bytes(const char *text) {
    enum { SIZE, RESIDENT, SHARED, WANTED_COUNT };
    uint64_t pages[WANTED_COUNT] = {0};
    size_t field = 0;
    for (; *text && field < WANTED_COUNT; text++) {
        if (*text == ' ')
            field++;
        else
            pages[field] = pages[field] * 10 + (*text - '0');
    }
    return field == WANTED_COUNT && pages[RESIDENT] > pages[SHARED]
               ? (int64_t)((pages[RESIDENT] - pages[SHARED]) * PAGE_BYTES)
               : FIGURE_UNKNOWN;
}
