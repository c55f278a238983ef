/* A report's way to standard output. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;   /* Collects the report until output_finish. */
    size_t columns; /* The terminal's width, or 0 if the output goes elsewhere. */
    char *bytes;    /* Private, as is size. */
    size_t size;
};

/* The struct must not move until output_finish. */
void output_begin(struct output *output);

/* Prints users' text, escaped, and ends the line. On a terminal the text is cut to fit, given that
 * the line has `columns_used` already. */
void output_end_line_with(struct output *output, const char *text, size_t columns_used);

/* Writes the report. Complains and returns false if that fails. A reader that has left is no
 * failure, and raises no signal: `prof run` has yet to pass on its program's exit status. */
bool output_finish(struct output *output);
