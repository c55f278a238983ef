#include "cli/report/top_print.h"

#include <inttypes.h>

#include "preload/control/text.h"
#include "proto/value_format.h"

static void print_text_member(FILE *out, const char *key, const char *text) {
    fprintf(out, "  \"%s\": ", key);
    if (text)
        text_print_json(out, text);
    else
        fputs("null", out);
    fputs(",\n", out);
}

static void print_files(FILE *out, const struct input *input) {
    fputs("  \"files\": [", out);
    for (size_t i = 0; i < input->file_count; i++) {
        fputs(i ? ", " : "", out);
        text_print_json(out, input->files[i].path);
    }
    fputs("],\n", out);
}

static void print_notes(FILE *out, const struct profile *file) {
    const char *separator = "";
    fputs("  \"notes\": [", out);
    for (size_t i = 0; i < file->comment_count; i++) {
        const char *note = comment_after(file, i, COMMENT_NOTE);
        if (note) {
            fputs(separator, out);
            text_print_json(out, note);
            separator = ", ";
        }
    }
    fputs("],\n", out);
}

static void print_function(FILE *out, const struct function_total *row, int64_t total) {
    fputs("    {\"name\": ", out);
    text_print_json(out, row->name);
    fprintf(out, ", \"flat\": %" PRId64 ", \"flat_percent\": %.2f", row->flat,
            value_percent(row->flat, total));
    fprintf(out, ", \"cum\": %" PRId64 ", \"cum_percent\": %.2f}", row->cum,
            value_percent(row->cum, total));
}

void top_print_json(struct output *output, const struct view *view,
                    const struct function_totals *totals, size_t shown) {
    FILE *out = output->stream;
    fputs("{\n", out);
    print_text_member(out, "kind", view->kind);
    print_text_member(out, "command", view->command);
    print_text_member(out, "sample_type", view->sample_type);
    print_text_member(out, "unit", view->unit);
    fprintf(out, "  \"total\": %" PRId64 ",\n", view->total);
    if (view->has_sample_count)
        fprintf(out, "  \"samples\": %" PRId64 ",\n", view->sample_count);
    else
        print_text_member(out, "samples", NULL);
    fprintf(out, "  \"duration_ns\": %" PRId64 ",\n", view->duration_ns);
    print_files(out, view->input);
    print_notes(out, view->main_file);
    fprintf(out, "  \"function_count\": %zu,\n", totals->count);
    fputs("  \"functions\": [", out);
    for (size_t i = 0; i < shown; i++) {
        fputs(i ? ",\n" : "\n", out);
        print_function(out, &totals->rows[i], view->total);
    }
    fputs("\n  ]\n}\n", out);
}
