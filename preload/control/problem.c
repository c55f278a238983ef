#include "preload/control/problem.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 32 };

bool refuse(struct problem *problem, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    return false;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static int lower(char letter) {
    return tolower((unsigned char)letter);
}

/* Insertions, deletions, replacements and swaps of neighbours each count as one. */
static size_t edit_distance(const char *typed, const char *name) {
    size_t rows = strnlen(typed, LONGEST_NAME), columns = strnlen(name, LONGEST_NAME);
    unsigned char table[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                int letter = lower(typed[i - 1]), wanted = lower(name[j - 1]);
                best = smaller(table[i - 1][j], table[i][j - 1]) + 1;
                best = smaller(best, table[i - 1][j - 1] + (letter != wanted));
                if (i > 1 && j > 1 && letter == lower(name[j - 2]) && lower(typed[i - 2]) == wanted)
                    best = smaller(best, table[i - 2][j - 2] + 1);
            }
            table[i][j] = best;
        }
    }
    return table[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *name) {
    size_t length = strnlen(name, LONGEST_NAME), farthest = length / 2;
    size_t typed_length = strnlen(suggestion->typed, LONGEST_NAME);
    if (typed_length > length + farthest || typed_length + farthest < length)
        return;
    size_t distance = edit_distance(suggestion->typed, name);
    if (distance > farthest || (suggestion->nearest && distance >= suggestion->distance))
        return;
    suggestion->nearest = name;
    suggestion->distance = distance;
}
