/* The file that -o names. It appears whole or not at all, so a failure never costs an older one. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    const char *path;
    char *temporary; /* NULL for standard output, a device or a pipe. */
};

/* "-" is standard output, whose reader may leave early. Both complain when they return false. */
bool output_file_open(struct output_file *file, const char *path);

/* Returns whether the file is in place, which needs `is_whole`. */
bool output_file_close(struct output_file *file, bool is_whole);
