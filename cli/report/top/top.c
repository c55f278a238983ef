#include <stdlib.h>

#include "cli/commands.h"
#include "cli/report/top/print.h"

struct top_options {
    bool by_cum, json;
    size_t rows;
};

static int run(struct request *request, void *context) {
    const struct top_options *options = context;
    struct view view;
    bool done = view_load(&view, request);
    if (done) {
        struct function_totals totals = function_totals_compute(
            view.profile, view.column, options->by_cum ? ORDER_BY_CUM : ORDER_BY_FLAT);
        size_t shown = options->rows && options->rows < totals.count ? options->rows : totals.count;
        struct output output;
        output_begin(&output);
        (options->json ? top_print_json : top_print_text)(&output, &view, &totals, shown);
        function_totals_free(&totals);
        done = output_finish(&output);
    }
    view_free(&view);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int top_main(int count, char **arguments) {
    struct top_options options = {.rows = 20};
    const struct cli_option table[] = {
        {0, "cum", NULL, "sort by cum, which includes callees, instead of flat", take_switch,
         .target = &options.by_cum},
        {'n', NULL, "N", "show N rows (default 20); 0 shows all", take_count,
         .target = &options.rows},
        {0, "json", NULL, "print JSON, with exact values", take_switch, .target = &options.json},
        {0},
    };
    const struct report report = {
        .usage = "top [PROFILE...] [OPTION...]",
        .description = "Show the functions that account for most of a profile.\n",
        .examples = "  prof top                       where the last run spent its CPU time\n",
        .options = table,
        .run = run,
        .context = &options,
    };
    return report_main(&report, count, arguments);
}
