/* The flat and cum columns, as all text reports show them. */
#pragma once

#include "cli/report/heading.h"
#include "proto/value_format.h"

/* With a sign if the view is a difference. */
struct value_text costs_format(const struct view *view, int64_t value);

/* These print the start of a line, and return how many columns that took. */
size_t costs_print_titles(struct output *output, const struct view *view);
size_t costs_print(struct output *output, const struct view *view, int64_t flat, int64_t cum);
size_t costs_print_one(struct output *output, const struct view *view, int64_t value);
size_t costs_print_blank(struct output *output, const struct view *view);

void costs_print_legend(struct output *output, const struct view *view);
void costs_print_rest(struct output *output, size_t count, size_t shown);

void costs_json(struct json *json, const struct view *view, int64_t flat, int64_t cum);
