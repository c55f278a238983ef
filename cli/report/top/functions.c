#include "cli/report/top/tables.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/report/legend.h"
#include "cli/report/runtime_code.h"
#include "proto/array.h"
#include "proto/format.h"

void top_print_row(struct output *output, const struct view *view, const struct frames *frames,
                   const struct function_total *row, const char *indent) {
    const struct frame *frame = &frames->items[row->frame_id];
    /* The line comes first, because a long name is cut at its end. */
    char *text = frame->line ? formatted("%s%s:%" PRId64 "  %s", indent, lbasename(frame->file),
                                         frame->line, frame->brief)
                             : concat(indent, frame->brief, NULL);
    output_end_line_with(output, text, costs_print(output, view, row->flat, row->cum));
    free(text);
}

void top_json_members(struct json *json, const struct view *view, const struct frames *frames,
                      const struct function_total *row) {
    const struct frame *frame = &frames->items[row->frame_id];
    json_text(json, "name", frame->name);
    if (frame->line) {
        json_text(json, "file", frame->file);
        json_integer(json, "line", frame->line);
    }
    costs_json(json, view, row->flat, row->cum);
}

void top_json_rows(struct json *json, const struct view *view, const struct frames *frames,
                   const struct function_totals *totals, size_t shown) {
    json_integer(json, "function_count", (int64_t)totals->count);
    json_open(json, "functions", '[');
    for (size_t i = 0; i < shown; i++) {
        json_open(json, NULL, '{');
        top_json_members(json, view, frames, &totals->rows[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void explain_odd_names(struct output *output, const struct frames *frames,
                              const struct function_total *rows, size_t count) {
    const char **said = NULL;
    size_t said_count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = frames->items[rows[i].frame_id].name;
        const char *meaning = legend_explain_frame(name);
        for (size_t j = 0; j < said_count; j++)
            meaning = said[j] == meaning ? NULL : meaning;
        if (!meaning)
            continue;
        if (said_count == 0)
            fputc('\n', output->stream);
        ARRAY_APPEND(said, said_count, meaning);
        output_prose(output, 0, "%s is %s.", name, meaning);
    }
    free(said);
}

void top_suggest_hiding_runtime(struct output *output, const struct view *view,
                                const struct frames *frames, const struct function_totals *totals) {
    bool *is_runtime = runtime_code_find(view->profile, frames);
    int64_t flat = 0, all = 0;
    for (size_t i = 0; i < totals->count; i++) {
        const struct function_total *row = &totals->rows[i];
        all = profile_value_sum(all, profile_value_magnitude(row->flat));
        if (is_runtime[row->frame_id] && *frames->items[row->frame_id].name != '[')
            flat = profile_value_sum(flat, profile_value_magnitude(row->flat));
    }
    free(is_runtime);
    if (view->hides_runtime || flat <= all / 2)
        return;
    fputc('\n', output->stream);
    output_prose(
        output, 0,
        "%.0f%% of flat is in libc or the C++ library; --hide-runtime charges it to the callers.",
        value_percent(flat, all));
}

static void print_table(struct output *output, const struct view *view, const struct frames *frames,
                        const struct function_totals *totals, size_t shown, bool by_line) {
    output_end_line_with(output, by_line ? "line and function" : "function",
                         costs_print_titles(output, view));
    for (size_t i = 0; i < shown; i++)
        top_print_row(output, view, frames, &totals->rows[i], "");
    costs_print_rest(output, totals->count, shown);
    costs_print_legend(output, view);
    explain_odd_names(output, frames, totals->rows, shown);
    top_suggest_hiding_runtime(output, view, frames, totals);
}

bool top_show_functions(struct output *output, const struct view *view,
                        const struct top_options *options) {
    struct frames frames =
        frames_create(view->profile, options->by_line ? FRAMES_BY_LINE : FRAMES_BY_FUNCTION);
    struct function_totals totals = function_totals_compute(
        view->profile, view->column, &frames, options->by_cum ? ORDER_BY_CUM : ORDER_BY_FLAT);
    size_t shown = rows_to_show(totals.count, options->rows);
    if (options->json) {
        struct json json = heading_open_json(output, view);
        top_json_rows(&json, view, &frames, &totals, shown);
        json_close(&json, '}');
    } else {
        heading_print(output, view);
        if (totals.count == 0)
            output_prose(output, 0, "%s", heading_explain_emptiness(view));
        else
            print_table(output, view, &frames, &totals, shown, options->by_line);
        heading_print_notes(output, view);
    }
    free(totals.rows);
    frames_free(&frames);
    return true;
}
