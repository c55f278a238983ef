/* Cuts a stream of bytes into command lines. Runs in the collector. */
#pragma once

#include "preload/control/command.h"

struct line_reader {
    /* Gets each line without its end; or NULL and the reason, once for each line it must drop. */
    void (*deliver)(void *context, const char *line, const char *refusal);
    void *context;

    size_t length;
    const char *refusal;
    char line[LONGEST_LINE + 1];
};

/* A line ends with LF, CRLF or CR. */
void lines_feed(struct line_reader *reader, const char *bytes, size_t size);

/* The writer has gone: what is left is a line too. */
void lines_finish(struct line_reader *reader);
