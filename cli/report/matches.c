#include "cli/report/matches.h"

#include <stdlib.h>
#include <string.h>

#include "cli/complain.h"
#include "cli/report/heading.h"

static bool refuse_regex(const struct view *view, const struct suggestion *suggestion,
                         size_t function_count) {
    if (function_count == 0)
        return complain("%s", heading_explain_emptiness(view));
    if (suggestion->nearest)
        return complain("no function in the profile matches '%s'; did you mean %s?",
                        suggestion->typed, suggestion->nearest);
    return complain("no function in the profile matches '%s'; prof top -n 0 lists them",
                    suggestion->typed);
}

bool matches_find(struct matches *matches, const struct view *view, const char *regex,
                  size_t most) {
    matches->frames = frames_create(view->profile, FRAMES_BY_FUNCTION);
    struct function_totals all =
        function_totals_compute(view->profile, view->column, &matches->frames, ORDER_BY_CUM);
    bool *is_match = frames_matching(&matches->frames, regex);
    struct suggestion suggestion = {.typed = regex};
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        struct function_total row = all.rows[i];
        const char *name = matches->frames.items[row.frame_id].name;
        suggestion_offer(&suggestion, name);
        if (!is_match[row.frame_id])
            continue;
        size_t place = strcmp(name, regex) == 0 ? 0 : count;
        memmove(all.rows + place + 1, all.rows + place, (count++ - place) * sizeof row);
        all.rows[place] = row;
    }
    free(is_match);
    matches->functions = (struct function_totals){all.rows, count};
    matches->shown = rows_to_show(count, most);
    return count > 0 || refuse_regex(view, &suggestion, all.count);
}

void matches_free(struct matches *matches) {
    frames_free(&matches->frames);
    free(matches->functions.rows);
}
