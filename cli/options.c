#include "cli/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/complain.h"
#include "preload/control/problem.h"
#include "preload/control/quantity.h"
#include "proto/array.h"

/* Codes lie past all characters, so that optopt tells a long option from a short one. */
enum { MOST_OPTIONS = 32, HELP_CODE = 256, FIRST_CODE, HELP_COLUMN = 22 };

struct parser {
    const char *command;
    const struct cli_option *options[MOST_OPTIONS];
    bool was_given[MOST_OPTIONS];
    size_t count;
    struct option names[MOST_OPTIONS + 2];
    char letters[2 * MOST_OPTIONS + 3];
};

const char *take_switch(void *flag, char *text) {
    (void)text;
    *(bool *)flag = true;
    return NULL;
}

const char *take_text(void *pointer, char *text) {
    *(const char **)pointer = text;
    return NULL;
}

const char *take_count(void *count, char *text) {
    int64_t value;
    if (!quantity_parse(QUANTITY_COUNT, text, &value))
        return "a whole number";
    *(size_t *)count = value;
    return NULL;
}

const char *take_duration(void *duration_ns, char *text) {
    return quantity_parse(QUANTITY_NANOSECONDS, text, duration_ns) && *(int64_t *)duration_ns
               ? NULL
               : "a time above 0, such as 10 or 0.5";
}

const char *take_word(void *words, char *text) {
    struct words *list = words;
    ARRAY_APPEND(list->items, list->count, text);
    return NULL;
}

const char *take_existing_path(void *words, char *text) {
    return access(text, R_OK) == 0 ? take_word(words, text) : "a file or folder that can be read";
}

static void describe_to_getopt(struct parser *parser, const struct cli_option *const *tables) {
    char *letter = stpcpy(parser->letters, ":h");
    struct option *name = parser->names;
    *name++ = (struct option){"help", no_argument, NULL, HELP_CODE};
    for (; *tables; tables++) {
        for (const struct cli_option *option = *tables; option->help; option++) {
            if (parser->count == MOST_OPTIONS)
                abort();
            if (option->name)
                *name++ = (struct option){option->name, option->value != NULL, NULL,
                                          FIRST_CODE + parser->count};
            if (option->letter)
                *letter++ = option->letter;
            if (option->letter && option->value)
                *letter++ = ':';
            parser->options[parser->count++] = option;
        }
    }
}

static bool refuse_unknown(const struct parser *parser, const char *word) {
    if (optopt != 0 && optopt < HELP_CODE)
        return complain("unknown option '-%c'; see prof %s --help", optopt, parser->command);
    if (optopt != 0)
        return complain("'%s': that option takes no value", word);
    struct suggestion suggestion = {.typed = word + strspn(word, "-")};
    for (const struct option *known = parser->names; known->name; known++)
        suggestion_offer(&suggestion, known->name);
    if (suggestion.nearest)
        return complain("unknown option '%s'; did you mean --%s?", word, suggestion.nearest);
    return complain("unknown option '%s'; see prof %s --help", word, parser->command);
}

struct spelling {
    char text[HELP_COLUMN];
};

static struct spelling spell(const struct cli_option *option) {
    struct spelling spelling = {{'-', option->letter}};
    if (!option->letter)
        snprintf(spelling.text, sizeof spelling.text, "--%s", option->name);
    return spelling;
}

static bool apply(struct parser *parser, int code, const char *word) {
    if (code == ':')
        return complain("%s needs a value; see prof %s --help", word, parser->command);
    for (size_t i = 0; i < parser->count; i++) {
        const struct cli_option *option = parser->options[i];
        if (code != option->letter && code != FIRST_CODE + (int)i)
            continue;
        parser->was_given[i] = true;
        const char *allowed = option->take(option->target, optarg);
        return !allowed || complain("%s takes %s, not '%s'", spell(option).text, allowed, optarg);
    }
    return refuse_unknown(parser, word);
}

static bool has_all_required(const struct parser *parser) {
    for (size_t i = 0; i < parser->count; i++)
        if (parser->options[i]->is_required && !parser->was_given[i])
            return complain("%s needs %s %s; see prof %s --help", parser->command,
                            spell(parser->options[i]).text, parser->options[i]->value,
                            parser->command);
    return true;
}

enum options_outcome options_parse(const struct cli_option *const *tables, int count,
                                   char **arguments, struct words *operands) {
    struct parser parser = {.command = arguments[0]};
    describe_to_getopt(&parser, tables);
    optind = 0; /* Unlike 1, this also resets getopt's hidden state. */
    int code;
    while ((code = getopt_long(count, arguments, parser.letters, parser.names, NULL)) != -1) {
        if (code == 'h' || code == HELP_CODE)
            return OPTIONS_WANT_HELP;
        if (!apply(&parser, code, arguments[optind - 1]))
            return OPTIONS_REFUSED;
    }
    for (int i = optind; i < count; i++)
        take_word(operands, arguments[i]);
    return has_all_required(&parser) ? OPTIONS_TAKEN : OPTIONS_REFUSED;
}

void options_print(FILE *out, const struct cli_option *table) {
    for (const struct cli_option *option = table; option->help; option++) {
        int used = fprintf(out, "  %s %s", spell(option).text, option->value ? option->value : "");
        for (const char *line = option->help; *line; used = 0) {
            int length = (int)strcspn(line, "\n");
            fprintf(out, "%*s%.*s\n", HELP_COLUMN - used, "", length, line);
            line += length + (line[length] == '\n');
        }
    }
}
