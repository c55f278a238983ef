#include "cli/report/heading.h"

#include <inttypes.h>
#include <string.h>

#include "cli/report/legend.h"
#include "proto/format.h"
#include "proto/unit.h"
#include "proto/value_format.h"

enum { MOST_LINES = 6 };

static char *describe_totals(const struct view *view) {
    bool spells_unit = unit_from_name(view->unit).dimension == UNIT_OTHER && *view->unit &&
                       strcmp(view->unit, "count") != 0;
    char samples[48] = "", duration[64] = "", files[48] = "";
    if (view->has_sample_count && strcmp(view->sample_type, "samples") != 0)
        snprintf(samples, sizeof samples, ", %" PRId64 " sample%s", view->sample_count,
                 view->sample_count == 1 ? "" : "s");
    if (view->duration_ns > 0)
        snprintf(duration, sizeof duration, ", duration %s",
                 value_format(view->duration_ns, "nanoseconds").text);
    if (view->input.file_count > 1)
        snprintf(files, sizeof files, ", %zu %s", view->input.file_count,
                 view->is_one_window ? "processes" : "files");
    return concat("Total ", view->sample_type, ": ", value_format(view->own_total, view->unit).text,
                  spells_unit ? " " : "", spells_unit ? view->unit : "", samples, duration, files,
                  NULL);
}

char **heading_lines(const struct view *view) {
    char **lines = XCNEWVEC(char *, MOST_LINES + 1), **line = lines;
    *line++ = concat(view->kind, " profile", view->command ? " of " : NULL, view->command, NULL);
    *line++ = describe_totals(view);
    if (view->is_filtered)
        *line++ = formatted("The filters keep %.1f%% of the whole profile's %s.",
                            value_percent(view->own_total, view->unfiltered_total),
                            value_format(view->unfiltered_total, view->unit).text);
    if (view->is_difference)
        *line++ =
            formatted("Change: %s since the base, whose %s count as 100%%.",
                      value_format_change(view->own_total - view->base_total, view->unit).text,
                      value_format(view->base_total, view->unit).text);
    if (view->hides_runtime)
        *line++ = xstrdup("What libc and the C++ library cost counts as their callers' own.");
    if (view->nothing_in_use)
        *line = xstrdup(
            "No sampled memory is still in use (inuse_space is 0), so this shows alloc_space.");
    return lines;
}

void heading_print(struct output *output, const struct view *view) {
    char **lines = heading_lines(view);
    output_style(output, STYLE_STRONG);
    output_end_line_with(output, lines[0], 0);
    for (char **line = lines + 1; *line; line++)
        output_prose(output, 0, "%s", *line);
    fputc('\n', output->stream);
    freeargv(lines);
}

void heading_print_notes(struct output *output, const struct view *view) {
    if (view->notes.count > 0)
        fputc('\n', output->stream);
    for (size_t i = 0; i < view->notes.count; i++) {
        output_style(output, STYLE_WARNING);
        fputs(COMMENT_NOTE, output->stream);
        output_style(output, STYLE_PLAIN);
        output_prose(output, strlen(COMMENT_NOTE), "%s", view->notes.items[i]);
    }
}

static void list_files(struct json *json, const char *key, const struct input *input) {
    json_open(json, key, '[');
    for (size_t i = 0; i < input->file_count; i++)
        json_text(json, NULL, input->files[i].path);
    json_close(json, ']');
}

struct json heading_open_json(struct output *output, const struct view *view) {
    struct json json = {.out = output->stream};
    json_open(&json, NULL, '{');
    json_text(&json, "kind", view->kind);
    json_text(&json, "command", view->command);
    json_text(&json, "sample_type", view->sample_type);
    json_text(&json, "unit", view->unit);
    json_integer(&json, "total", view->own_total);
    if (view->is_filtered)
        json_integer(&json, "unfiltered_total", view->unfiltered_total);
    if (view->is_difference) {
        json_integer(&json, "base_total", view->base_total);
        list_files(&json, "base_files", &view->base);
    }
    if (view->has_sample_count)
        json_integer(&json, "samples", view->sample_count);
    else
        json_text(&json, "samples", NULL);
    json_integer(&json, "duration_ns", view->duration_ns);
    list_files(&json, "files", &view->input);
    json_open(&json, "notes", '[');
    for (size_t i = 0; i < view->notes.count; i++)
        json_text(&json, NULL, view->notes.items[i]);
    json_close(&json, ']');
    return json;
}

const char *heading_explain_emptiness(const struct view *view) {
    if (view->total != 0)
        return view->is_difference ? "No function differs from the base."
                                   : "No function has a share: the samples have no stacks, or "
                                     "cancel out.";
    if (view->unfiltered_total != 0)
        return "No sample passes the filters. prof top shows the functions, prof top --by LABEL "
               "a label's values, and prof spans the scopes and frames.";
    return legend_explain_emptiness(view->kind);
}
