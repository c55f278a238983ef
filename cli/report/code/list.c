#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/report/binary.h"
#include "cli/report/code/listing.h"
#include "proto/array.h"
#include "proto/format.h"

enum { LINES_AROUND = 2, LONGEST_PROLOGUE = 2000 };

struct source_file {
    FILE *stream;
    char *path;
    bool is_newer;
};

static bool try_source(struct source_file *source, const struct profile *profile, char *path) {
    source->stream = open_recorded_path(profile, path, &source->is_newer);
    source->path = source->stream ? path : NULL;
    if (!source->stream)
        free(path);
    return source->stream != NULL;
}

/* Under each folder, the longest tail of the recorded path that exists is taken. */
static struct source_file find_source(const struct profile *profile, const char *recorded,
                                      const struct words *folders) {
    struct source_file source;
    for (size_t i = 0; i < folders->count; i++) {
        const char *folder = folders->items[i];
        if (strcmp(lbasename(folder), lbasename(recorded)) == 0 &&
            try_source(&source, profile, xstrdup(folder)))
            return source;
        for (const char *tail = recorded; tail; tail = strchr(tail, '/')) {
            tail += strspn(tail, "/");
            if (try_source(&source, profile, concat(folder, "/", tail, NULL))) {
                source.is_newer = false; /* A copy's date says nothing. */
                return source;
            }
        }
    }
    try_source(&source, profile, xstrdup(recorded));
    return source;
}

static uint64_t first_line_of(const struct profile *profile, const struct listing *listing) {
    uint64_t costly = listing->rows[0].position;
    uint64_t first = costly > LINES_AROUND ? costly - LINES_AROUND : 1, start = 0;
    for (size_t i = 0; i < profile->function_count; i++) {
        const struct profile_function *function = &profile->functions[i];
        uint64_t line = function->start_line;
        if (line > start && line <= costly && costly - line < LONGEST_PROLOGUE &&
            strcmp(profile->strings[function->name], listing->name) == 0 &&
            strcmp(profile->strings[function->filename], listing->file) == 0)
            start = line;
    }
    return start ? start : first;
}

/* Puts the lines without a cost between those that have one. Returns whether the file had all. */
static bool fill_in_text(struct listing *listing, FILE *stream, uint64_t first) {
    struct listing_row *costly = listing->rows, *next = costly, *end = costly + listing->row_count;
    uint64_t last = end[-1].position + LINES_AROUND;
    listing->rows = NULL;
    listing->row_count = 0;
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length;
    for (uint64_t line = 1; line <= last && (length = getline(&text, &capacity, stream)) >= 0;
         line++) {
        if (line < first)
            continue;
        struct listing_row row =
            next < end && next->position == line ? *next++ : (struct listing_row){.position = line};
        row.text = listing_tidy(text, length);
        ARRAY_APPEND(listing->rows, listing->row_count, row);
        if (next == end && *text == '}')
            break;
    }
    bool has_all = next == end;
    for (; next < end; next++)
        ARRAY_APPEND(listing->rows, listing->row_count, *next);
    free(text);
    free(costly);
    return has_all;
}

static void add_source(struct listing *listing, const struct profile *profile,
                       const struct words *folders) {
    if (listing->row_count == 0) {
        listing->problem = xstrdup("no source lines are known: build with -g, install the debug "
                                   "package, or give a debug file with --binary PATH");
        return;
    }
    struct source_file source = find_source(profile, listing->file, folders);
    if (!source.stream) {
        listing->problem =
            formatted("%s is missing, or cannot be read; give a folder that holds it with "
                      "--source DIR",
                      lbasename(listing->file));
        return;
    }
    if (!fill_in_text(listing, source.stream, first_line_of(profile, listing)) || source.is_newer)
        listing->problem =
            formatted("%s has changed since the profile was taken, so lines may have "
                      "moved; give the old source with --source DIR",
                      source.path);
    fclose(source.stream);
    free(source.path);
}

static int compare_places(const void *left, const void *right, void *context) {
    const struct frame *frames = context;
    const struct frame *a = &frames[((const struct function_total *)left)->frame_id];
    const struct frame *b = &frames[((const struct function_total *)right)->frame_id];
    int by_file = strcmp(a->file, b->file);
    return by_file ? by_file : ARRAY_ORDER(a->line, b->line);
}

/* Code from several files, or functions of one name, get a listing for each file. */
static void add_function(struct listings *listings, struct listing function,
                         const struct frames *lines, const struct function_totals *totals) {
    size_t first = listings->count;
    for (size_t i = 0; i < totals->count; i++) {
        const struct function_total *cost = &totals->rows[i];
        const struct frame *frame = &lines->items[cost->frame_id];
        if (frame->line <= 0 || strcmp(frame->name, function.name) != 0)
            continue;
        if (listings->count == first ||
            strcmp(listings->items[listings->count - 1].file, frame->file) != 0) {
            function.file = xstrdup(frame->file);
            ARRAY_APPEND(listings->items, listings->count, function);
        }
        struct listing *listing = &listings->items[listings->count - 1];
        struct listing_row row = {frame->line, cost->flat, .cum = cost->cum};
        ARRAY_APPEND(listing->rows, listing->row_count, row);
    }
    if (listings->count == first) {
        function.file = xstrdup("");
        ARRAY_APPEND(listings->items, listings->count, function);
    }
}

static void gather(struct listings *listings, const struct view *view, struct matches *matches,
                   const struct request *request, const struct listing_options *options) {
    (void)request;
    struct frames lines = frames_create(view->profile, FRAMES_BY_LINE);
    struct function_totals totals =
        function_totals_compute(view->profile, view->column, &lines, ORDER_BY_FLAT);
    qsort_r(totals.rows, totals.count, sizeof *totals.rows, compare_places, lines.items);
    for (size_t i = 0; i < matches->shown; i++) {
        const struct function_total *total = &matches->functions.rows[i];
        struct listing function = {matches->frames.items[total->frame_id].name, total->flat,
                                   .cum = total->cum};
        add_function(listings, function, &lines, &totals);
    }
    for (size_t i = 0; i < listings->count; i++)
        add_source(&listings->items[i], view->profile, &options->sources);
    free(totals.rows);
    frames_free(&lines);
}

static int run(struct request *request, void *options) {
    static const struct lister lister = {"lines", "line", false, gather};
    return listing_run(&lister, request, options);
}

int list_main(int count, char **arguments) {
    struct listing_options options = {.functions = DEFAULT_LISTED_FUNCTIONS};
    const struct cli_option table[] = {
        {0, "source", "DIR", "look for source files in this folder first", take_existing_path,
         .target = &options.sources},
        LISTING_OPTIONS(&options),
        {0},
    };
    const struct report report = {
        .usage = "list REGEX [PROFILE...] [OPTION...]",
        .description = "Show the source of the functions that match, with the cost of each line.\n"
                       "CPU time of a slow instruction often shows on the line that runs next.\n",
        .examples =
            "  prof list parse_header               which of its lines take the CPU time\n"
            "  prof list '^main$' --kind allocs     which lines of main lead to allocations\n"
            "  prof list parse --source ~/src/app   if it was built somewhere else\n",
        .subject = "REGEX",
        .options = table,
        .run = run,
        .context = &options,
    };
    int status = report_main(&report, count, arguments);
    free(options.sources.items);
    return status;
}
