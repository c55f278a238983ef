/* The table of commands and their parser. Runs in the collector and in prof. */
#pragma once

#include "preload/control/settings.h"
#include "preload/control/text.h"

enum verb {
    VERB_START,
    VERB_STOP,
    VERB_DUMP,
    VERB_SET,
    VERB_GET,
    VERB_STATUS,
    VERB_INFO,
    VERB_GC,
    VERB_HELP,
    VERB_FETCH,
    VERB_COUNT,
    VERB_NOTHING = VERB_COUNT, /* A blank line or a comment. */
};

struct verb_info {
    const char *name, *usage, *help;
    unsigned arguments;
    bool needs_socket; /* Its reply carries a profile, which a log cannot take. */
};

extern const struct verb_info verb_table[VERB_COUNT];

enum { LONGEST_LINE = 4096 };

struct command {
    enum verb verb;
    kind_set kinds;                 /* 0: none named. */
    int64_t duration_ns, pid;       /* 0: not given. */
    char name[FILE_NAME_PART_SIZE]; /* As in file names; "" is the unnamed window. */
    const struct setting *setting;  /* NULL: none named. */
    bool with_environment;
    char value[LONGEST_LINE + 1];
};

/* `line` has no line end. Checks the form only: a setting's value is checked when it is set. */
bool command_parse(const char *line, struct command *command, struct problem *problem);
