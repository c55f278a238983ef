#include "cli/report/graph/dot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/costs.h"
#include "cli/report/legend.h"
#include "proto/format.h"

enum { NAME_WIDTH = 32, NAME_LINES = 4, LEGEND_WIDTH = 100, LEGEND_LINES = 3 };
enum { SMALLEST_FONT = 13, LARGEST_FONT = 26, THICKEST_EDGE = 7 };

static const double red_hue = 0.02, blue_hue = 0.6;

/* Graphviz reads \ and & as escapes. U+FFFE and U+FFFF would make the SVG invalid. */
static void print_literally(FILE *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (i >= 2 && !memcmp(text + i - 2, "\xef\xbf", 2) && (unsigned char)text[i] >= 0xbe)
            fputc(0xbd, out);
        else if (text[i] == '&')
            fputs("&amp;", out);
        else
            fprintf(out, text[i] == '"' || text[i] == '\\' ? "\\%c" : "%c", text[i]);
    }
}

/* Breaks after one of `separators` if that leaves the line half full, and never in a character. */
static size_t line_length(const char *text, size_t width, const char *separators) {
    if (strnlen(text, width + 1) <= width)
        return strlen(text);
    for (size_t length = width; length > width / 2; length--)
        if (strchr(separators, text[length - 1]) && !strchr(":.>", text[length]))
            return length;
    while ((text[width] & 0xc0) == 0x80)
        width--;
    return width;
}

struct wrapping {
    size_t width, most_lines;
    const char *separators, *line_end;
};

static void print_wrapped(FILE *out, const char *text, struct wrapping wrapping) {
    char *escaped = output_escape(text);
    const char *rest = escaped;
    for (size_t line = 1; *rest && line <= wrapping.most_lines; line++) {
        size_t length = line_length(rest, wrapping.width, wrapping.separators);
        print_literally(out, rest, length);
        rest += length;
        fprintf(out, "%s%s", *rest && line == wrapping.most_lines ? "..." : "", wrapping.line_end);
    }
    free(escaped);
}

static double share_of(int64_t value, double largest) {
    return largest > 0 ? fmin(1, fabs((double)value) / largest) : 0;
}

static void print_cost(FILE *out, const struct view *view, const char *title, int64_t value) {
    fprintf(out, "%s %s (%.1f%%)", title, costs_format(view, value).text,
            value_percent(value, view->total));
}

static void print_node(FILE *out, const struct view *view, const char *name,
                       const struct function_total *node, double largest_flat, double largest_cum) {
    fprintf(out, "  n%u [label=\"", node->frame_id);
    print_wrapped(out, name, (struct wrapping){NAME_WIDTH, NAME_LINES, ":._/,+ ", "\\n"});
    if (node->flat != 0)
        print_cost(out, view, "flat", node->flat);
    if (node->flat != 0 && node->cum != node->flat)
        fputs("\\n", out);
    if (node->cum != node->flat)
        print_cost(out, view, "cum", node->cum);
    double heat = sqrt(share_of(node->cum, largest_cum)), hue = node->cum < 0 ? blue_hue : red_hue;
    fprintf(out, "\" fontsize=%.0f fillcolor=\"%.2f %.2f 0.98\" color=\"%.2f %.2f 0.65\"]\n",
            SMALLEST_FONT +
                (LARGEST_FONT - SMALLEST_FONT) * sqrt(share_of(node->flat, largest_flat)),
            hue, 0.45 * heat, hue, heat);
}

static void print_edge(FILE *out, const struct view *view, const struct call *edge,
                       double largest) {
    double share = share_of(edge->value, largest);
    fprintf(out,
            "  n%u -> n%u [label=\"  %s\" penwidth=%.1f weight=%.0f color=\"%.2f %.2f 0.65\"%s]\n",
            edge->caller, edge->callee, costs_format(view, edge->value).text,
            1 + (THICKEST_EDGE - 1) * share, 1 + 100 * share, edge->value < 0 ? blue_hue : red_hue,
            sqrt(share), edge->is_direct ? "" : " style=dashed");
}

/* Takes over the text. */
static void print_legend_line(FILE *out, char *text) {
    print_wrapped(out, text, (struct wrapping){LEGEND_WIDTH, LEGEND_LINES, " ", "\\l"});
    free(text);
}

static void print_legend(FILE *out, const struct view *view, const struct graph *graph) {
    fputs("  label=\"", out);
    char **heading = heading_lines(view);
    for (char **line = heading; *line; line++)
        print_legend_line(out, *line);
    free(heading);
    for (size_t i = 0; i < view->notes.count; i++)
        print_legend_line(out, concat(COMMENT_NOTE, view->notes.items[i], NULL));
    fputs(" \\l", out);

    struct legend legend = legend_for(view->kind, view->sample_type);
    print_legend_line(out, concat("Large text, high flat: ", legend.flat, NULL));
    print_legend_line(out, concat("Deep colour, high cum: ", legend.cum, NULL));
    if (view->is_difference)
        fputs("Red has grown since the base, and blue has shrunk.\\l", out);
    fputs("An arrow goes from caller to callee. A dashed one passes through functions that are "
          "left out.\\l",
          out);
    if (graph->nodes.count < graph->function_count)
        print_legend_line(out, formatted("%zu of %zu functions are shown; -n 0 shows all.",
                                         graph->nodes.count, graph->function_count));
    fputs(" \\l\"\n", out);
}

void dot_print(FILE *out, const struct view *view, const struct graph *graph) {
    fputs("digraph calls {\n"
          "  graph [fontname=Helvetica fontsize=15 labelloc=t labeljust=l pad=0.3 nodesep=0.25 "
          "ranksep=0.3]\n"
          "  node [fontname=Helvetica shape=box style=\"filled,rounded\"]\n"
          "  edge [fontname=Helvetica fontsize=13 arrowsize=0.7]\n",
          out);
    print_legend(out, view, graph);
    const struct function_total *first = graph->nodes.rows, *end = first + graph->nodes.count;
    double largest_flat = 0, largest_cum = 0;
    for (const struct function_total *node = first; node < end; node++) {
        largest_flat = fmax(largest_flat, fabs((double)node->flat));
        largest_cum = fmax(largest_cum, fabs((double)node->cum));
    }
    for (const struct function_total *node = first; node < end; node++)
        print_node(out, view, graph->frames.items[node->frame_id].brief, node, largest_flat,
                   largest_cum);
    for (size_t i = 0; i < graph->edges.count; i++)
        print_edge(out, view, &graph->edges.items[i], largest_cum);
    fputs("}\n", out);
}
