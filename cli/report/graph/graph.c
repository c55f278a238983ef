#include <libiberty/libiberty.h>
#include <string.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/report/graph/dot.h"
#include "cli/report/heading.h"
#include "cli/report/tool.h"

#define FORMAT_NAMES "svg, pdf, png or dot"

static const struct format {
    const char *name;
    const char *dot_option; /* NULL if Graphviz is not needed. */
} formats[] = {{"svg", "-Tsvg"}, {"pdf", "-Tpdf"}, {"png", "-Tpng"}, {"dot", NULL}};

struct graph_options {
    const char *path;
    const struct format *format;
    size_t nodes;
};

static const char *take_format(void *format, char *text) {
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (strcasecmp(text, formats[i].name) == 0) {
            *(const struct format **)format = &formats[i];
            return NULL;
        }
    }
    return FORMAT_NAMES;
}

static bool render(FILE *out, const struct view *view, const struct graph *graph,
                   const struct graph_options *options) {
    if (!options->format->dot_option) {
        progress_end();
        dot_print(out, view, graph);
        return true;
    }
    progress_step("drawing", options->path);
    FILE *source = tool_scratch_file(), *picture = tool_scratch_file();
    dot_print(source, view, graph);
    const char *command[] = {"dot", options->format->dot_option, NULL};
    bool is_drawn = tool_run(command, "graphviz", source, picture);
    progress_end();
    /* Graphviz does not notice a failed write. */
    char block[BUFSIZ];
    for (size_t size; is_drawn && (size = fread(block, 1, sizeof block, picture)) > 0;)
        fwrite(block, 1, size, out);
    fclose(picture);
    fclose(source);
    return is_drawn;
}

static bool draw(const struct view *view, void *context) {
    const struct graph_options *options = context;
    struct graph graph = graph_create(view, options->nodes);
    struct output_file file;
    bool is_done = (graph.nodes.count > 0 || complain("%s", heading_explain_emptiness(view))) &&
                   output_file_open(&file, options->path) &&
                   output_file_close(&file, render(file.stream, view, &graph, options));
    graph_free(&graph);
    return is_done;
}

static int run(struct request *request, void *context) {
    struct graph_options *options = context;
    char *extension = strrchr(options->path, '.');
    if (!options->format && extension)
        take_format(&options->format, extension + 1);
    if (options->format)
        return view_show(request, draw, options);
    complain("cannot tell a format from '%s'; end it in, or give --format, " FORMAT_NAMES,
             options->path);
    return EXIT_USAGE;
}

int graph_main(int count, char **arguments) {
    struct graph_options options = {.nodes = 30};
    const struct cli_option table[] = {
        {'o', "output", "FILE", "the file to write; - is standard output", take_text, &options.path,
         .is_required = true},
        {0, "format", "FORMAT", FORMAT_NAMES " (default: as FILE ends)", take_format,
         .target = &options.format},
        {'n', NULL, "N", "draw at most N functions (default 30); 0 draws all", take_count,
         .target = &options.nodes},
        {0},
    };
    const struct report report = {
        .usage = "graph [PROFILE...] -o FILE [OPTION...]",
        .description = "Draw which function calls which, sized by cost. All formats but dot need\n"
                       "Graphviz.\n",
        .examples = "  prof graph -o cpu.pdf                          the last run's CPU time\n"
                    "  prof graph --kind allocs -o allocs.svg         the ways to the allocator\n"
                    "  prof graph --focus parse -n 15 -o parse.png    one corner of the program\n"
                    "  prof graph after/ --base before/ -o diff.svg   red grew, blue shrank\n",
        .options = table,
        .run = run,
        .context = &options,
    };
    return report_main(&report, count, arguments);
}
