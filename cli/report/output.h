/* A report's way to standard output. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_MORE, STYLE_LESS, STYLE_WARNING };

struct output {
    FILE *stream;    /* Collects the report until output_finish. */
    size_t columns;  /* The terminal's width, or 0 if the output goes elsewhere. */
    bool is_paged;   /* Set this to have a report that is longer than the screen paged. */
    bool has_colour; /* Private from here on. */
    enum style style;
    char *bytes;
    size_t size, rows;
};

/* The struct must not move until output_finish. */
void output_begin(struct output *output);

/* Holds until the next call. Does nothing off a terminal, or under NO_COLOR. */
void output_style(struct output *output, enum style style);

/* Prints users' text, escaped, and ends the line and its style. On a terminal the text is cut to
 * fit, given that the line has `columns_used` already. */
void output_end_line_with(struct output *output, const char *text, size_t columns_used);

/* The same for prose, which is not cut but wrapped, and indented by `columns_used`. */
__attribute__((format(printf, 3, 4))) void output_prose(struct output *output, size_t columns_used,
                                                        const char *format, ...);

/* Writes the report. Complains and returns false if that fails. A reader that has left is no
 * failure, and raises no signal: `prof run` has yet to pass on its program's exit status. */
bool output_finish(struct output *output);

/* Returns users' text as text_print shows it, from malloc. */
char *output_escape(const char *text);
