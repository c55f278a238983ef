/* The functions that the `frame` and `scope` settings name, and what the user is told of them. */
#pragma once

#include "preload/control/function_list.h"

#include <stdint.h>

enum { MOST_WANTED_FUNCTIONS = MOST_LISTED_FUNCTIONS + 1 };

struct wanted_function {
    char name[FUNCTION_NAME_SIZE];
    uint32_t id; /* New at each `set`. */
    bool begins_frame;
    bool is_found, is_called_too_often; /* In any host. */
    bool awaits_announcement, is_reported_missing, is_reported_untimed, is_reported_uncalled;
};

extern struct wanted_functions {
    struct wanted_function list[MOST_WANTED_FUNCTIONS]; /* That of `frame` comes first. */
    size_t count;
    uint32_t revision; /* Moves when plans must be made again. 0 if nothing was ever named. */
} wanted_functions;

/* Reads the settings, and forgets what was known. */
void wanted_functions_load(bool is_by_command);

/* Any id is harmless. */
void wanted_function_is_called_too_often(uint64_t id);

/* Says once that its calls are not all timed. `reason` goes before a comma. */
__attribute__((format(printf, 2, 3))) void
wanted_function_report_untimed(struct wanted_function *function, const char *reason, ...);

/* Call when every host has its plan. Tells of functions that are found late, or not at all. */
void wanted_functions_report(void);

/* Whether there may still be something to say before the last host is let go. */
bool wanted_functions_owe_report(void);
