/* Why something that a user typed was refused, and what they may have meant.
 * Allocates nothing; may be called anywhere but in a signal handler, a host's start-up included. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct problem {
    char text[512];
};

/* Always returns false, so that a parser can end with `return refuse(...)`. */
__attribute__((format(printf, 2, 3))) bool refuse(struct problem *problem, const char *format, ...);

/* Finds the known name nearest to a mistyped one: offer each in turn, then read `nearest`. */
struct suggestion {
    const char *typed;
    const char *nearest; /* NULL while none is near enough to be worth saying. */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
