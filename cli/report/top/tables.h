/* The tables that prof top can show, each as text or JSON. */
#pragma once

#include "cli/report/costs.h"
#include "cli/report/function_totals.h"

struct top_options {
    bool by_cum, by_line, json;
    size_t rows;
    const char *label, *calls_of;
};

/* Each complains and returns false if what the options name is not in the profile. */
bool top_show_functions(struct output *output, const struct view *view,
                        const struct top_options *options);
bool top_show_label(struct output *output, const struct view *view,
                    const struct top_options *options);
bool top_show_calls(struct output *output, const struct view *view,
                    const struct top_options *options);

/* One function, or one line of it, as all three show it. */
void top_print_row(struct output *output, const struct view *view, const struct frames *frames,
                   const struct function_total *row, const char *indent);
void top_json_members(struct json *json, const struct view *view, const struct frames *frames,
                      const struct function_total *row);
void top_json_rows(struct json *json, const struct view *view, const struct frames *frames,
                   const struct function_totals *totals, size_t shown);

/* Says nothing unless most of flat is the runtime's. */
void top_suggest_hiding_runtime(struct output *output, const struct view *view,
                                const struct frames *frames, const struct function_totals *totals);
