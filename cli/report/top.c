#include "cli/report/top.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/complain.h"
#include "cli/report/top_print.h"

enum { DEFAULT_ROWS = 20 };

static const char help[] =
    "Usage: prof top [PROFILE...] [OPTION...]\n"
    "\n"
    "Show the functions that account for most of a profile.\n"
    "\n"
    "PROFILE is a pprof file, or an output folder, which stands for all processes of\n"
    "its newest window. Several are merged. The default is libprof.out/latest.\n"
    "\n"
    "Options:\n"
    "  --kind KIND    the kind to take from a folder (default cpu): %s\n"
    "  --sample TYPE  the column to show, such as samples or alloc_objects\n"
    "  --cum          sort by cum, which includes callees, instead of flat\n"
    "  -n N           show N functions (default %d); 0 shows all\n"
    "  --json         print JSON, with exact values\n"
    "  -h, --help     show this help\n"
    "\n"
    "Examples:\n"
    "  prof top                       where the last run spent its CPU time\n"
    "  prof top --kind heap           what allocated the memory still in use\n"
    "  prof top --kind allocs -n 5    the five functions that allocated most\n"
    "  prof top --kind mutex --cum    whose locks kept other threads waiting\n"
    "  prof top a.pprof b.pprof       two profiles added together\n";

struct options {
    enum kind kind;
    bool kind_was_given, json, help;
    const char *sample_type;
    enum function_order order;
    size_t rows; /* 0 is all. */
};

static bool parse_kind(const char *text, enum kind *kind) {
    for (*kind = 0; *kind < KIND_COUNT; ++*kind)
        if (strcasecmp(text, kind_table[*kind].name) == 0)
            return !kind_table[*kind].own_extension ||
                   complain("a %s is not a pprof profile; open it in Perfetto", text);
    char known[KINDS_TEXT_SIZE];
    return complain("unknown kind '%s'; --kind takes one of %s", text, kinds_format(~0u, known));
}

static bool parse_rows(const char *text, size_t *rows) {
    char *end;
    *rows = strtoul(text, &end, 10);
    return (isdigit((unsigned char)*text) && *end == '\0') ||
           complain("-n takes a number of rows, or 0 for all, not '%s'", text);
}

/* Past all characters, so that optopt tells a long option from a short one. */
enum { OPTION_KIND = 256, OPTION_SAMPLE, OPTION_CUM, OPTION_JSON, OPTION_HELP };

static bool apply_option(struct options *options, int option, const char *last_word) {
    switch (option) {
    case OPTION_KIND:
        options->kind_was_given = true;
        return parse_kind(optarg, &options->kind);
    case OPTION_SAMPLE:
        options->sample_type = optarg;
        return true;
    case OPTION_CUM:
        options->order = ORDER_BY_CUM;
        return true;
    case OPTION_JSON:
        options->json = true;
        return true;
    case OPTION_HELP:
    case 'h':
        options->help = true;
        return true;
    case 'n':
        return parse_rows(optarg, &options->rows);
    case ':':
        return complain("%s needs a value; see prof top --help", last_word);
    default:
        if (optopt != 0 && optopt < OPTION_KIND)
            return complain("unknown option '-%c'; see prof top --help", optopt);
        return complain("unknown option '%s'; see prof top --help", last_word);
    }
}

static bool parse_options(int argc, char **argv, struct options *options) {
    static const struct option long_options[] = {
        {"kind", required_argument, NULL, OPTION_KIND},
        {"sample", required_argument, NULL, OPTION_SAMPLE},
        {"cum", no_argument, NULL, OPTION_CUM},
        {"json", no_argument, NULL, OPTION_JSON},
        {"help", no_argument, NULL, OPTION_HELP},
        {0},
    };
    optind = 0; /* Unlike 1, this also resets getopt's hidden state. */
    for (int option; (option = getopt_long(argc, argv, ":hn:", long_options, NULL)) != -1;)
        if (!apply_option(options, option, argv[optind - 1]))
            return false;
    return true;
}

static bool print_help(void) {
    char kinds[KINDS_TEXT_SIZE];
    struct output output;
    output_begin(&output);
    fprintf(output.stream, help, kinds_format(~0u, kinds), DEFAULT_ROWS);
    return output_finish(&output);
}

static bool print_view(const struct view *view, const struct options *options) {
    struct function_totals totals =
        function_totals_compute(view->input->profile, view->column, options->order);
    size_t shown = options->rows && options->rows < totals.count ? options->rows : totals.count;
    struct output output;
    output_begin(&output);
    (options->json ? top_print_json : top_print_text)(&output, view, &totals, shown);
    function_totals_free(&totals);
    return output_finish(&output);
}

static bool print_report(char *const *paths, size_t path_count, const struct options *options) {
    const struct kind_info *kind = options->kind_was_given ? &kind_table[options->kind] : NULL;
    struct input input;
    struct view view = {0};
    bool done = input_load(&input, paths, path_count, options->kind) &&
                view_choose(&view, &input, kind, options->sample_type) &&
                print_view(&view, options);
    view_free(&view);
    input_free(&input);
    return done;
}

int top_main(int argc, char **argv) {
    struct options options = {.kind = KIND_CPU, .order = ORDER_BY_FLAT, .rows = DEFAULT_ROWS};
    if (!parse_options(argc, argv, &options))
        return EXIT_USAGE;
    bool done = options.help ? print_help() : print_report(argv + optind, argc - optind, &options);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
