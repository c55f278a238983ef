/* A command's options as a table, from which both the parsing and the help come. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct words {
    char **items; /* The array is from malloc; the words are borrowed. */
    size_t count;
};

/* A table ends with a row that has no help. The members are in the order that rows read best in. */
struct cli_option {    /* NOLINT(clang-analyzer-optin.performance.Padding) */
    char letter;       /* 0 if it has only a long name. */
    const char *name;  /* Without dashes; NULL if it has only a letter. */
    const char *value; /* As the help shows it; NULL for a switch. */
    const char *help;
    /* Stores the value in `target`. Returns NULL, or for a bad value what is allowed. */
    const char *(*take)(void *target, char *text);
    void *target;
    bool is_required;
};

const char *take_switch(void *flag, char *text);          /* bool */
const char *take_text(void *pointer, char *text);         /* const char * */
const char *take_count(void *count, char *text);          /* size_t */
const char *take_duration(void *duration_ns, char *text); /* int64_t */
const char *take_word(void *words, char *text); /* struct words; the option may be repeated */
const char *take_existing_path(void *words, char *text); /* The same */

enum options_outcome { OPTIONS_TAKEN, OPTIONS_WANT_HELP, OPTIONS_REFUSED };

/* `tables` ends with NULL. arguments[0] is the command's name, and the rest may be reordered. What
 * is no option goes to `operands`. Complains before it refuses. */
enum options_outcome options_parse(const struct cli_option *const *tables, int count,
                                   char **arguments, struct words *operands);

void options_print(FILE *out, const struct cli_option *table);
