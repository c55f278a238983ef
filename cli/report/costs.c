#include "cli/report/costs.h"

#include <string.h>
#include <sys/param.h>

#include "cli/report/legend.h"

enum { NARROWEST_VALUE = 8, PERCENT_WIDTH = 7, NOTABLE_PERCENT = 10 };

struct value_text costs_format(const struct view *view, int64_t value) {
    return (view->is_difference ? value_format_change : value_format)(value, view->unit);
}

/* No row exceeds the sum of the totals. */
static int value_width(const struct view *view) {
    int64_t largest = profile_value_sum(view->own_total, view->base_total);
    return (int)MAX(NARROWEST_VALUE + (size_t)view->is_difference,
                    strlen(costs_format(view, largest).text));
}

static size_t print_title(struct output *output, const struct view *view, const char *title) {
    output_style(output, STYLE_STRONG);
    return fprintf(output->stream, "%*s %*s%%  ", value_width(view), title, PERCENT_WIDTH - 1,
                   title);
}

size_t costs_print_titles(struct output *output, const struct view *view) {
    size_t used = print_title(output, view, "flat");
    return used + print_title(output, view, "cum");
}

static enum style style_of(const struct view *view, int64_t value) {
    if (value == 0)
        return STYLE_FAINT;
    if (view->is_difference)
        return value > 0 ? STYLE_MORE : STYLE_LESS;
    return value_percent(value, view->total) >= NOTABLE_PERCENT ? STYLE_MORE : STYLE_PLAIN;
}

size_t costs_print_one(struct output *output, const struct view *view, int64_t value) {
    output_style(output, style_of(view, value));
    size_t used =
        fprintf(output->stream, view->is_difference && value ? "%*s %+*.1f%%  " : "%*s %*.1f%%  ",
                value_width(view), costs_format(view, value).text, PERCENT_WIDTH - 1,
                value_percent(value, view->total));
    output_style(output, STYLE_PLAIN);
    return used;
}

size_t costs_print_blank(struct output *output, const struct view *view) {
    return fprintf(output->stream, "%*s %*s  ", value_width(view), "", PERCENT_WIDTH, "");
}

size_t costs_print(struct output *output, const struct view *view, int64_t flat, int64_t cum) {
    size_t used = costs_print_one(output, view, flat);
    return used + costs_print_one(output, view, cum);
}

void costs_print_legend(struct output *output, const struct view *view) {
    struct legend legend = legend_for(view->kind, view->sample_type);
    fputc('\n', output->stream);
    output_prose(output, fprintf(output->stream, "flat: "), "%s%s",
                 view->is_difference ? "the change in " : "", legend.flat);
    output_prose(output, fprintf(output->stream, "cum:  "), "%s", legend.cum);
}

void costs_print_rest(struct output *output, size_t count, size_t shown) {
    if (shown < count)
        fprintf(output->stream, "(%zu more; -n 0 shows all)\n", count - shown);
}

void costs_json(struct json *json, const struct view *view, int64_t flat, int64_t cum) {
    json_integer(json, "flat", flat);
    json_percent(json, "flat_percent", flat, view->total);
    json_integer(json, "cum", cum);
    json_percent(json, "cum_percent", cum, view->total);
}
