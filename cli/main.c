#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/pager.h"
#include "preload/control/problem.h"

#include <libiberty/libiberty.h>
#include <stdio.h>
#include <stdlib.h>

static const struct subcommand {
    const char *name, *arguments, *summary;
    int (*run)(int count, char **arguments);
} subcommands[] = {
    {"run", "[SETTINGS] -- CMD...", "Profile a command, then show the top functions", run_main},
    {"top", "[PROFILE...]", "Show the functions that account for most", top_main},
    {"list", "REGEX [PROFILE...]", "Show a function's cost by source line", list_main},
    {"disasm", "REGEX [PROFILE...]", "Show a function's cost by instruction", disasm_main},
    {"spans", "[PROFILE...]", "Show the slowest frames and requests, and why", spans_main},
    {"graph", "[PROFILE...] -o FILE", "Draw the call graph as SVG, PDF or PNG", graph_main},
    {"report", "[PROFILE...] -o FILE", "Write a page: flame graph, locks, frames", page_main},
    {"merge", "[PROFILE...] -o FILE", "Add profiles together into one file", merge_main},
    {"export", "[PROFILE...]", "Print folded stacks for other tools", export_main},
    {"ps", "", "List the programs that are being profiled", ps_main},
    {"ctl", "TARGET COMMAND...", "Send one of them a command: start, stop, ...", ctl_main},
    {"fetch", "TARGET KIND -o FILE", "Take one profile from one of them", fetch_main},
    {"serve", "TARGET --http ADDR", "Serve its profiles over HTTP or gRPC", serve_main},
    {"push", "TARGET --url URL ...", "Upload its profiles to Pyroscope", push_main},
    {"doctor", "", "Say what this machine allows, and how to mend it", doctor_main},
};

static void print_usage(FILE *out) {
    fputs("Usage: prof COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
        fprintf(out, "  %-6s %-21s %s\n", subcommands[i].name, subcommands[i].arguments,
                subcommands[i].summary);
    fputs("\n`prof COMMAND --help` says more, with examples.\n", out);
}

static int dispatch(int count, char **arguments) {
    struct suggestion suggestion = {.typed = arguments[0]};
    for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
        if (!strcmp(arguments[0], subcommands[i].name)) {
            if (count == 2 && asks_for_help(arguments[1]))
                pager_start();
            return subcommands[i].run(count, arguments);
        }
        suggestion_offer(&suggestion, subcommands[i].name);
    }
    if (suggestion.nearest)
        complain("unknown command '%s'; did you mean %s?", arguments[0], suggestion.nearest);
    else
        complain("unknown command '%s'; see prof --help", arguments[0]);
    return EXIT_USAGE;
}

int main(int count, char **arguments) {
    xmalloc_set_program_name("prof");
    if (count < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    bool is_help = asks_for_help(arguments[1]) || !strcmp(arguments[1], "help");
    if (is_help && count > 2)
        return dispatch(2, (char *[]){arguments[2], "--help", NULL});
    if (is_help)
        print_usage(stdout);
    else if (!strcmp(arguments[1], "--version"))
        puts("prof " LIBPROF_VERSION);
    else
        return dispatch(count - 1, arguments + 1);
    return EXIT_SUCCESS;
}
