#include "cli/report/code/listing.h"

#include <ctype.h>
#include <inttypes.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#include "cli/complain.h"
#include "cli/report/costs.h"

enum { TAB_WIDTH = 4, LONGEST_WHOLE_LISTING = 50, CONTEXT_ROWS = 4 };

char *listing_tidy(const char *text, size_t length) {
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    char *tidy = xmalloc(TAB_WIDTH * length + 1);
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        do
            tidy[used++] = text[i] == '\t' ? ' ' : text[i];
        while (text[i] == '\t' && used % TAB_WIDTH);
    }
    tidy[used] = '\0';
    return tidy;
}

static bool has_cost(const struct listing_row *row) {
    return row->flat != 0 || row->cum != 0;
}

static bool is_near_a_cost(const struct listing *listing, size_t row) {
    for (size_t i = row > CONTEXT_ROWS ? row - CONTEXT_ROWS : 0;
         i <= row + CONTEXT_ROWS && i < listing->row_count; i++)
        if (has_cost(&listing->rows[i]))
            return true;
    return row == 0;
}

static size_t print_no_costs(struct output *output, const struct view *view) {
    return costs_print_blank(output, view) + costs_print_blank(output, view);
}

static void print_aside(struct output *output, const struct view *view, const char *text) {
    size_t used = print_no_costs(output, view);
    output_style(output, STYLE_FAINT);
    output_end_line_with(output, text, used);
}

static void print_rows(struct output *output, const struct view *view, const struct lister *lister,
                       const struct listing *listing, bool is_whole) {
    const char *source = "";
    bool is_in_gap = false;
    int width = snprintf(NULL, 0, lister->has_addresses ? "%" PRIx64 : "%" PRIu64,
                         listing->rows[listing->row_count - 1].position);
    for (size_t i = 0; i < listing->row_count; i++) {
        const struct listing_row *row = &listing->rows[i];
        bool is_left_out =
            !is_whole && listing->row_count > LONGEST_WHOLE_LISTING && !is_near_a_cost(listing, i);
        if (is_left_out && !is_in_gap)
            print_aside(output, view, "...");
        is_in_gap = is_left_out;
        if (is_left_out)
            continue;
        if (row->source && strcmp(source, row->source) != 0)
            print_aside(output, view, source = row->source);
        size_t used = has_cost(row) ? costs_print(output, view, row->flat, row->cum)
                                    : print_no_costs(output, view);
        output_style(output, has_cost(row) ? STYLE_STRONG : STYLE_PLAIN);
        used += fprintf(output->stream, lister->has_addresses ? "%*" PRIx64 "%s" : "%*" PRIu64 "%s",
                        width, row->position, row->text && *row->text ? "  " : "");
        output_end_line_with(output, row->text ? row->text : "", used);
    }
}

static void print_text(struct output *output, const struct view *view, const struct lister *lister,
                       const struct listings *listings, bool is_whole) {
    for (size_t i = 0; i < listings->count; i++) {
        const struct listing *listing = &listings->items[i];
        if (i > 0)
            fputc('\n', output->stream);
        output_style(output, STYLE_STRONG);
        output_prose(output, 0, "%s%s%s: flat %s, cum %s", listing->name,
                     *listing->file ? " in " : "", listing->file,
                     costs_format(view, listing->flat).text, costs_format(view, listing->cum).text);
        if (listing->problem) {
            output_style(output, STYLE_WARNING);
            output_prose(output, 0, "%s", listing->problem);
        }
        if (listing->row_count == 0)
            continue;
        output_end_line_with(output, lister->position_key, costs_print_titles(output, view));
        print_rows(output, view, lister, listing, is_whole);
    }
}

static void list_rows(struct json *json, const struct lister *lister,
                      const struct listing *listing) {
    json_open(json, lister->rows_key, '[');
    for (size_t i = 0; i < listing->row_count; i++) {
        const struct listing_row *row = &listing->rows[i];
        json_open(json, NULL, '{');
        json_integer(json, lister->position_key, (int64_t)row->position);
        json_integer(json, "flat", row->flat);
        json_integer(json, "cum", row->cum);
        json_text(json, "text", row->text);
        if (lister->has_addresses)
            json_text(json, "source", row->source);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void print_json(struct output *output, const struct view *view, const struct lister *lister,
                       const struct listings *listings) {
    struct json json = heading_open_json(output, view);
    json_open(&json, "functions", '[');
    for (size_t i = 0; i < listings->count; i++) {
        const struct listing *listing = &listings->items[i];
        json_open(&json, NULL, '{');
        json_text(&json, "name", listing->name);
        json_text(&json, "file", listing->file);
        costs_json(&json, view, listing->flat, listing->cum);
        json_text(&json, "problem", listing->problem);
        list_rows(&json, lister, listing);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

static bool print(const struct view *view, const struct lister *lister,
                  const struct listings *listings, const struct matches *matches,
                  const struct listing_options *options) {
    bool has_rows = false;
    for (size_t i = 0; i < listings->count; i++)
        has_rows |= listings->items[i].row_count > 0;
    if (!has_rows) {
        for (size_t i = 0; i < view->binary_note_count; i++)
            complain("%s", view->notes.items[i]);
        return complain("%s: %s", listings->items->name, listings->items->problem);
    }

    struct output output;
    output_begin(&output);
    if (options->json) {
        print_json(&output, view, lister, listings);
    } else {
        output.is_paged = true;
        heading_print(&output, view);
        print_text(&output, view, lister, listings, options->is_whole);
        costs_print_rest(&output, matches->functions.count, matches->shown);
        costs_print_legend(&output, view);
        heading_print_notes(&output, view);
    }
    return output_finish(&output);
}

static void listings_free(struct listings *listings) {
    for (size_t i = 0; i < listings->count; i++) {
        struct listing *listing = &listings->items[i];
        for (size_t j = 0; j < listing->row_count; j++) {
            free(listing->rows[j].text);
            free(listing->rows[j].source);
        }
        free(listing->rows);
        free(listing->file);
        free(listing->problem);
    }
    free(listings->items);
}

int listing_run(const struct lister *lister, struct request *request,
                const struct listing_options *options) {
    request->needs_lines = true;
    struct view view;
    struct matches matches = {0};
    struct listings listings = {0};
    bool is_done = view_load(&view, request) &&
                   matches_find(&matches, &view, request->subject, options->functions);
    if (is_done) {
        lister->gather(&listings, &view, &matches, request, options);
        is_done = print(&view, lister, &listings, &matches, options);
    }
    listings_free(&listings);
    matches_free(&matches);
    view_free(&view);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
