/* The two forms of prof top's report. Each shows the first `shown` rows of `totals`. */
#pragma once

#include "cli/report/function_totals.h"
#include "cli/report/output.h"
#include "cli/report/view.h"

void top_print_text(struct output *output, const struct view *view,
                    const struct function_totals *totals, size_t shown);

/* One object. Values are exact integers in the profile's own unit, and names are never cut. */
void top_print_json(struct output *output, const struct view *view,
                    const struct function_totals *totals, size_t shown);
