/* The value of the `frame` and `scope` settings: names of functions, separated by commas.
 * Allocates nothing; may be called anywhere but in a signal handler, a host's start-up included. */
#pragma once

#include "preload/control/problem.h"

enum { MOST_LISTED_FUNCTIONS = 16, FUNCTION_NAME_SIZE = 512 };

struct function_list {
    size_t count;
    char names[MOST_LISTED_FUNCTIONS][FUNCTION_NAME_SIZE];
};

/* A comma inside <> or () belongs to a C++ name. A name that is repeated counts once. */
bool function_list_parse(const char *text, size_t most, struct function_list *list,
                         struct problem *problem);
