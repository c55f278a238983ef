/* What every report takes on its command line: which profiles, and which part of them.
 *
 * A report describes itself in a struct report and hands that to report_main. Its `run` then loads
 * the request, with view.h for one kind or window.h for all kinds of a window. */
#pragma once

#include "cli/options.h"
#include "cli/remote.h"
#include "cli/report/filter.h"
#include "preload/control/kinds.h"

struct request {
    struct words profiles; /* At least one. */
    struct words bases;    /* To subtract; often none. */
    enum kind kind;        /* KIND_COUNT if none was named. */
    const char *sample_type;
    struct filter filter;
    bool hides_runtime;
    struct remote_options remote;
    struct words binaries; /* Files and folders to look in for executables and debug files. */
    bool needs_lines;      /* A report sets this to have missing source lines looked up. */
    const char *subject;   /* The operand before the profiles, if the report takes one. */
};

struct report {
    const char *usage;       /* What follows "prof " in the first line of the help. */
    const char *description; /* Whole lines, as are the examples. */
    const char *examples;
    const char *subject;              /* Such as "REGEX", if an operand precedes the profiles. */
    const struct cli_option *options; /* Its own, besides those of every report. */
    /* Returns the exit status. */
    int (*run)(struct request *request, void *context);
    void *context;
};

/* Parses the arguments, and runs the report or prints its help. Returns the exit status. */
int report_main(const struct report *report, int count, char **arguments);

#define JSON_OPTION(flag) \
    { 0, "json", NULL, "print JSON, with exact values", take_switch, .target = (flag) }

/* `most` is the value of -n, where 0 stands for all. */
static inline size_t rows_to_show(size_t count, size_t most) {
    return most && most < count ? most : count;
}
