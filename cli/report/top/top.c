
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/report/top/tables.h"

static bool show(const struct view *view, void *context) {
    const struct top_options *options = context;
    struct output output;
    output_begin(&output);
    bool is_shown = options->calls_of ? top_show_calls(&output, view, options)
                    : options->label  ? top_show_label(&output, view, options)
                                      : top_show_functions(&output, view, options);
    return output_finish(&output) && is_shown;
}

static int run(struct request *request, void *context) {
    const struct top_options *options = context;
    if (options->calls_of && (options->label || options->by_line)) {
        complain("--calls goes with neither --by nor --lines; prof list shows a function's lines");
        return EXIT_USAGE;
    }
    request->needs_lines = options->by_line;
    return view_show(request, show, context);
}

int top_main(int count, char **arguments) {
    struct top_options options = {.rows = 20};
    const struct cli_option table[] = {
        {0, "cum", NULL, "sort by cum, which includes callees, instead of flat", take_switch,
         .target = &options.by_cum},
        {0, "lines", NULL, "one row for each source line", take_switch, .target = &options.by_line},
        {0, "by", "LABEL", "split by a label, such as thread, scope, lock or pid", take_text,
         .target = &options.label},
        {0, "calls", "REGEX", "the callers and callees of the functions that match", take_text,
         .target = &options.calls_of},
        {'n', NULL, "N", "show N rows (default 20); 0 shows all", take_count,
         .target = &options.rows},
        JSON_OPTION(&options.json),
        {0},
    };
    const struct report report = {
        .usage = "top [PROFILE...] [OPTION...]",
        .description = "Show the functions that account for most of a profile.\n",
        .examples = "  prof top                          where the last run spent its CPU time\n"
                    "  prof top --kind heap              what allocated the memory still in use\n"
                    "  prof top --kind mutex --by lock   which locks kept threads waiting\n"
                    "  prof top --calls memcpy           who calls memcpy\n"
                    "  prof top after/ --base before/    what changed between two runs\n",
        .options = table,
        .run = run,
        .context = &options,
    };
    return report_main(&report, count, arguments);
}
