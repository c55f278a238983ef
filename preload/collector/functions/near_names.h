/* The functions that a name which was not found may have meant. Any thread. */
#pragma once

#include "preload/symbols/object.h"

enum { MOST_NEAR_NAMES = 3, NEAR_NAME_SIZE = 128 };

/* Starts zeroed. The nearest comes first. */
struct near_names {
    size_t count;
    struct near_name {
        size_t distance;
        char text[NEAR_NAME_SIZE];
    } names[MOST_NEAR_NAMES];
};

/* Adds the object's functions to `near`. Much slower than a search. */
void near_names_add(struct object *object, const char *name, struct near_names *near);
