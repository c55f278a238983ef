/* What reports say before and after their rows: which profile this is, and what to know of it. */
#pragma once

#include "cli/report/json.h"
#include "cli/report/output.h"
#include "cli/report/view.h"

/* Returns the heading's lines, from malloc and not escaped. Free them with freeargv. */
char **heading_lines(const struct view *view);

/* These two begin and end a text report. */
void heading_print(struct output *output, const struct view *view);
void heading_print_notes(struct output *output, const struct view *view);

/* Opens the report's object, and gives the members that all reports share. */
struct json heading_open_json(struct output *output, const struct view *view);

/* Why the view has nothing to show. */
const char *heading_explain_emptiness(const struct view *view);
