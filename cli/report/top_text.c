#include "cli/report/top_print.h"

#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/report/legend.h"
#include "preload/control/text.h"
#include "proto/unit.h"
#include "proto/value_format.h"

enum { NARROWEST_VALUE_COLUMN = 8 };

static void print_title(struct output *output, const struct view *view) {
    char *title =
        concat(view->kind, " profile", view->command ? " of " : NULL, view->command, NULL);
    output_end_line_with(output, title, 0);
    free(title);
}

static void print_totals(FILE *out, const struct view *view) {
    fputs("Total ", out);
    text_print(out, view->sample_type);
    fprintf(out, ": %s", value_format(view->total, view->unit).text);
    if (unit_from_name(view->unit).dimension == UNIT_OTHER && *view->unit &&
        strcmp(view->unit, "count") != 0) {
        fputc(' ', out);
        text_print(out, view->unit);
    }
    if (view->has_sample_count && strcmp(view->sample_type, "samples") != 0)
        fprintf(out, ", %" PRId64 " sample%s", view->sample_count,
                view->sample_count == 1 ? "" : "s");
    if (view->duration_ns > 0)
        fprintf(out, ", duration %s", value_format(view->duration_ns, "nanoseconds").text);
    if (view->input->file_count > 1)
        fprintf(out, ", %zu %s", view->input->file_count,
                view->is_one_window ? "processes" : "files");
    fputc('\n', out);
    if (view->nothing_in_use)
        fputs("No sampled memory is still in use (inuse_space is 0), so this shows alloc_space.\n",
              out);
}

static int value_column_width(const struct function_total *rows, size_t count, const char *unit) {
    size_t width = NARROWEST_VALUE_COLUMN;
    for (size_t i = 0; i < count; i++) {
        width = MAX(width, strlen(value_format(rows[i].flat, unit).text));
        width = MAX(width, strlen(value_format(rows[i].cum, unit).text));
    }
    return (int)width;
}

static void print_table(struct output *output, const struct view *view,
                        const struct function_totals *totals, size_t shown) {
    FILE *out = output->stream;
    int width = value_column_width(totals->rows, shown, view->unit);
    fprintf(out, "%*s %7s  %*s %7s  function\n", width, "flat", "flat%", width, "cum", "cum%");
    for (const struct function_total *row = totals->rows; row < totals->rows + shown; row++) {
        int used = fprintf(
            out, "%*s %6.1f%%  %*s %6.1f%%  ", width, value_format(row->flat, view->unit).text,
            value_percent(row->flat, view->total), width, value_format(row->cum, view->unit).text,
            value_percent(row->cum, view->total));
        output_end_line_with(output, row->name, used);
    }
    if (shown < totals->count)
        fprintf(out, "(%zu more; -n 0 shows all)\n", totals->count - shown);

    struct legend legend = legend_for(view->kind, view->sample_type);
    fprintf(out, "\nflat: %s\ncum:  %s\n", legend.flat, legend.cum);
}

static void print_notes(FILE *out, const struct profile *file) {
    if (first_comment_after(file, COMMENT_NOTE))
        fputc('\n', out);
    for (size_t i = 0; i < file->comment_count; i++) {
        const char *note = comment_after(file, i, COMMENT_NOTE);
        if (note) {
            fputs(COMMENT_NOTE, out);
            text_print(out, note);
            fputc('\n', out);
        }
    }
}

void top_print_text(struct output *output, const struct view *view,
                    const struct function_totals *totals, size_t shown) {
    FILE *out = output->stream;
    print_title(output, view);
    print_totals(out, view);
    fputc('\n', out);
    if (view->total == 0)
        fputs("The profile is empty: nothing of this type was recorded.\n", out);
    else if (totals->count == 0)
        fputs("No function has a share: the samples have no stacks, or cancel out.\n", out);
    else
        print_table(output, view, totals, shown);
    print_notes(out, view->main_file);
}
