#include "preload/control/lines.h"

#include <string.h>
#include <strings.h>

static bool is_command(const char *line) {
    struct command command;
    struct problem unused;
    return command_parse(line, &command, &unused) && command.verb != VERB_NOTHING;
}

static bool starts_with_verb(const char *text) {
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        if (!strncasecmp(text, verb_table[verb].name, strlen(verb_table[verb].name)))
            return true;
    return false;
}

/* A pipe keeps no boundary between writers, so `printf start; printf stop` can arrive as
 * "startstop". Returns how many of the seams that it put in `seams` cut the line into commands;
 * 0 if it cannot be cut so. */
enum { MOST_SEAMS = 16 };
static size_t find_seams(char *line, char *seams[MOST_SEAMS]) {
    size_t count = 0;
    for (char *seam = line + 1; *seam && count < MOST_SEAMS; seam++) {
        if (seam[-1] == ' ' || !starts_with_verb(seam))
            continue;
        char first = *seam;
        *seam = '\0';
        bool ends_command = is_command(line);
        *seam = first;
        if (ends_command)
            line = seams[count++] = seam;
    }
    return is_command(line) ? count : 0;
}

static void deliver_line(struct line_reader *reader) {
    char *line = reader->line, *seams[MOST_SEAMS];
    line[reader->length] = '\0';
    size_t seam_count = is_command(line) ? 0 : find_seams(line, seams);
    for (size_t i = 0; i < seam_count; i++) {
        char first = *seams[i];
        *seams[i] = '\0';
        reader->deliver(reader->context, line, NULL);
        *seams[i] = first;
        line = seams[i];
    }
    reader->deliver(reader->context, line, NULL);
}

void lines_finish(struct line_reader *reader) {
    if (reader->refusal)
        reader->deliver(reader->context, NULL, reader->refusal);
    else if (reader->length)
        deliver_line(reader);
    reader->length = 0;
    reader->refusal = NULL;
}

void lines_feed(struct line_reader *reader, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            lines_finish(reader);
        else if (bytes[i] == '\0')
            reader->refusal = "ignored a line with NUL bytes in it; commands are UTF-8, not UTF-16";
        else if (reader->length == LONGEST_LINE)
            reader->refusal = "ignored a line that is too long; a command may be at most 4 KiB";
        else
            reader->line[reader->length++] = bytes[i];
    }
}
