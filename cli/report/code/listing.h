/* A function's code with its costs, line by line or instruction by instruction. */
#pragma once

#include "cli/report/matches.h"

struct listing_row {
    uint64_t position; /* A line's number, or an instruction's address. */
    int64_t flat, cum;
    char *text;   /* From malloc, as are all strings here. NULL if the source is missing. */
    char *source; /* Where an instruction came from, if that is known. */
};

struct listing {
    const char *name;
    int64_t flat, cum;
    char *file;
    char *problem;            /* What is missing or doubtful, and the remedy; or NULL. */
    struct listing_row *rows; /* In order of position. */
    size_t row_count;
};

struct listings {
    struct listing *items;
    size_t count;
};

struct listing_options {
    bool json, is_whole;
    size_t functions;
    struct words sources;
};

/* What tells prof list from prof disasm. */
struct lister {
    const char *rows_key, *position_key; /* In JSON. */
    bool has_addresses;
    /* Appends one or more listings for each function that is shown. */
    void (*gather)(struct listings *listings, const struct view *view, struct matches *matches,
                   const struct request *request, const struct listing_options *options);
};

#define LISTING_OPTIONS(options)                                         \
    {0,           "all",                                                 \
     NULL,        "leave out none of a long function's cheap stretches", \
     take_switch, .target = &(options)->is_whole},                       \
        {'n',        NULL,                                               \
         "N",        "show N functions (default 10); 0 shows all",       \
         take_count, .target = &(options)->functions},                   \
        JSON_OPTION(&(options)->json)

enum { DEFAULT_LISTED_FUNCTIONS = 10 };

/* Loads the request and prints the listings. Fails if none of them has rows. */
int listing_run(const struct lister *lister, struct request *request,
                const struct listing_options *options);

/* Returns `length` bytes from malloc, with tabs as spaces and no white space at the end. */
char *listing_tidy(const char *text, size_t length);
