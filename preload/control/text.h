/* Users' text (names, labels, paths) on its way to a terminal, a log or JSON, where it must stay
 * text. Runs in the collector and in prof. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* Control characters and bytes that are not UTF-8 come out as \xNN. */
void text_print(FILE *out, const char *text);

/* A quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_print_json(FILE *out, const char *text);

/* One word for a shell, quoted if it has to be. */
void text_print_shell_word(FILE *out, const char *text);

enum { FILE_NAME_PART_SIZE = 65 };

/* The form that a program's or a window's name takes in a file name. */
void text_to_file_name_part(char part[FILE_NAME_PART_SIZE], const char *text);
