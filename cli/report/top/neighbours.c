/* prof top --calls REGEX: the callers and callees of a function. */
#include "cli/report/top/tables.h"

#include <stdlib.h>

#include "cli/report/calls.h"
#include "cli/report/matches.h"

enum side { CALLERS, CALLEES };

static const struct {
    const char *key, *prefix;
} sides[] = {[CALLERS] = {"callers", "    called by "}, [CALLEES] = {"callees", "    calls "}};

/* NULL if the call is not on that side of the function. */
static const struct frame *neighbour(const struct matches *matches, const struct call *call,
                                     const struct function_total *function, enum side side) {
    if ((side == CALLERS ? call->callee : call->caller) != function->frame_id)
        return NULL;
    return &matches->frames.items[side == CALLERS ? call->caller : call->callee];
}

static void print_side(struct output *output, const struct view *view,
                       const struct matches *matches, const struct calls *calls,
                       const struct function_total *function, enum side side, size_t most) {
    size_t count = 0;
    for (size_t i = 0; i < calls->count; i++) {
        const struct call *call = &calls->items[i];
        const struct frame *frame = neighbour(matches, call, function, side);
        if (!frame || (++count > most && most))
            continue;
        size_t used = costs_print_blank(output, view);
        used += costs_print_one(output, view, call->value);
        used += fprintf(output->stream, "%s", sides[side].prefix);
        output_end_line_with(output, frame->brief, used);
    }
    costs_print_rest(output, count, rows_to_show(count, most));
}

static void print_text(struct output *output, const struct view *view,
                       const struct matches *matches, const struct calls *calls, size_t most) {
    heading_print(output, view);
    output_end_line_with(output, "function", costs_print_titles(output, view));
    for (size_t i = 0; i < matches->shown; i++) {
        const struct function_total *function = &matches->functions.rows[i];
        if (i > 0)
            fputc('\n', output->stream);
        print_side(output, view, matches, calls, function, CALLERS, most);
        top_print_row(output, view, &matches->frames, function, "");
        print_side(output, view, matches, calls, function, CALLEES, most);
    }
    costs_print_rest(output, matches->functions.count, matches->shown);
    costs_print_legend(output, view);
    output_prose(output, 0,
                 "Beside a caller or callee is the part of cum that went through that call.");
    heading_print_notes(output, view);
}

static void list_side(struct json *json, const struct view *view, const struct matches *matches,
                      const struct calls *calls, const struct function_total *function,
                      enum side side) {
    json_open(json, sides[side].key, '[');
    for (size_t i = 0; i < calls->count; i++) {
        const struct call *call = &calls->items[i];
        const struct frame *frame = neighbour(matches, call, function, side);
        if (!frame)
            continue;
        json_open(json, NULL, '{');
        json_text(json, "name", frame->name);
        json_integer(json, "value", call->value);
        json_percent(json, "percent", call->value, view->total);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void print_json(struct output *output, const struct view *view,
                       const struct matches *matches, const struct calls *calls) {
    struct json json = heading_open_json(output, view);
    json_integer(&json, "function_count", (int64_t)matches->functions.count);
    json_open(&json, "functions", '[');
    for (size_t i = 0; i < matches->shown; i++) {
        const struct function_total *function = &matches->functions.rows[i];
        json_open(&json, NULL, '{');
        top_json_members(&json, view, &matches->frames, function);
        list_side(&json, view, matches, calls, function, CALLERS);
        list_side(&json, view, matches, calls, function, CALLEES);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

bool top_show_calls(struct output *output, const struct view *view,
                    const struct top_options *options) {
    struct matches matches;
    bool is_found = matches_find(&matches, view, options->calls_of, options->rows);
    if (is_found) {
        struct calls calls = calls_compute(view->profile, view->column, &matches.frames, NULL);
        if (options->json)
            print_json(output, view, &matches, &calls);
        else
            print_text(output, view, &matches, &calls, options->rows);
        free(calls.items);
    }
    matches_free(&matches);
    return is_found;
}
