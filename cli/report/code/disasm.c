#include <stdlib.h>

#include "cli/commands.h"
#include "cli/report/code/machine_code.h"
#include "proto/array.h"

/* The machine code that a listing is of. A function that was inlined or cloned has several. */
struct piece {
    uint32_t mapping_id;
    const struct range *range; /* NULL if it cannot be shown. */
};

struct disassembly {
    const struct profile *profile;
    const struct words *search_paths;
    struct machine_code **codes; /* By mapping id; opened on first use. */
    struct frame_sums costs;     /* By location id. */
    struct listings *listings;
    struct piece *pieces; /* One for each listing. */
    size_t piece_count;
    bool objdump_has_failed;
};

static struct machine_code *code_of(struct disassembly *work, uint32_t mapping_id) {
    if (mapping_id && !work->codes[mapping_id])
        work->codes[mapping_id] = machine_code_open(work->profile, mapping_id, work->search_paths);
    return work->codes[mapping_id];
}

static struct piece piece_at(struct disassembly *work, const struct profile_location *location) {
    const struct machine_code *code = code_of(work, location->mapping_id);
    struct piece piece = {location->mapping_id, NULL};
    if (code && code->object)
        piece.range =
            range_index_find(&code->functions, location->address - code->binary.load_bias);
    return piece;
}

static bool is_same_piece(struct piece a, struct piece b) {
    return a.mapping_id == b.mapping_id && a.range == b.range;
}

static const char *explain_absence(const struct machine_code *code) {
    if (!code)
        return "the profile does not say which file this code is in";
    return code->object ? "no symbol or unwind table says where this function begins and ends"
                        : code->binary.problem;
}

/* A return address, less one, lies inside its call. */
static void add_cost(struct listing *listing, uint64_t address, const struct function_total *cost) {
    size_t after = 0, end = listing->row_count;
    while (after < end) {
        size_t middle = (after + end) / 2;
        if (listing->rows[middle].position <= address)
            after = middle + 1;
        else
            end = middle;
    }
    if (after == 0)
        return;
    struct listing_row *row = &listing->rows[after - 1];
    row->flat = profile_value_sum(row->flat, cost->flat);
    row->cum = profile_value_sum(row->cum, cost->cum);
}

static void fill_rows(struct disassembly *work, struct piece piece, struct listing *listing) {
    struct machine_code *code = work->codes[piece.mapping_id];
    if (work->objdump_has_failed || !machine_code_list(code, piece.range, listing))
        work->objdump_has_failed = true;
    if (listing->row_count == 0)
        listing->problem = xstrdup("objdump gave no instructions");
    for (size_t i = 0; i < work->costs.seen_count; i++) {
        uint32_t id = work->costs.seen[i];
        const struct profile_location *location = &work->profile->locations[id - 1];
        if (location->mapping_id == piece.mapping_id &&
            is_same_piece(piece_at(work, location), piece))
            add_cost(listing, location->address - code->binary.load_bias, &work->costs.by_id[id]);
    }
}

/* `first` is the first listing of this function: each function tells of its own missing pieces. */
static void add_piece(struct disassembly *work, struct listing listing,
                      const struct profile_location *location, size_t first) {
    struct piece piece = piece_at(work, location);
    for (size_t i = piece.range ? 0 : first; i < work->piece_count; i++)
        if (is_same_piece(work->pieces[i], piece))
            return;
    listing.file = xstrdup(profile_mapping_path(work->profile, piece.mapping_id));
    if (piece.range)
        fill_rows(work, piece, &listing);
    else
        listing.problem = xstrdup(explain_absence(work->codes[piece.mapping_id]));
    ARRAY_APPEND(work->pieces, work->piece_count, piece);
    ARRAY_APPEND(work->listings->items, work->listings->count, listing);
}

/* Code that was inlined is shown in the function that holds it, under that one's name and sums. */
static void add_function(struct disassembly *work, const struct matches *matches,
                         const struct frame_sums *functions, uint32_t frame_id) {
    size_t first = work->piece_count;
    for (size_t i = 0; i < work->costs.seen_count; i++) {
        uint32_t id = work->costs.seen[i];
        struct frame_list inlined = frames_of_location(&matches->frames, id);
        bool is_here = false;
        for (size_t j = 0; j < inlined.count; j++)
            is_here |= inlined.ids[j] == frame_id;
        if (!is_here)
            continue;
        const struct function_total *holder = &functions->by_id[inlined.ids[inlined.count - 1]];
        struct listing listing = {matches->frames.items[holder->frame_id].name, holder->flat,
                                  .cum = holder->cum};
        add_piece(work, listing, &work->profile->locations[id - 1], first);
    }
}

static void gather(struct listings *listings, const struct view *view, struct matches *matches,
                   const struct request *request, const struct listing_options *options) {
    (void)options;
    const struct profile *profile = view->profile;
    struct disassembly work = {
        .profile = profile,
        .search_paths = &request->binaries,
        .codes = XCNEWVEC(struct machine_code *, profile->mapping_count + 1),
        .costs = frame_sums_create(profile->location_count + 1),
        .listings = listings,
    };
    struct frame_sums functions = frame_sums_create(matches->frames.count);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        int64_t value = sample->values[view->column];
        if (value == 0 || sample->location_count == 0)
            continue;
        frame_sums_add(&work.costs,
                       (struct frame_list){sample->location_ids, sample->location_count}, value);
        /* Here flat includes the code that was inlined, as the rows do. */
        struct frame_list stack = frames_of_sample(&matches->frames, sample);
        size_t inlined = frames_of_location(&matches->frames, *sample->location_ids).count - 1;
        frame_sums_add(&functions, (struct frame_list){stack.ids + inlined, stack.count - inlined},
                       value);
    }
    for (size_t i = 0; i < matches->shown; i++)
        add_function(&work, matches, &functions, matches->functions.rows[i].frame_id);

    for (size_t id = 0; id <= profile->mapping_count; id++)
        machine_code_close(work.codes[id]);
    free(work.codes);
    free(work.pieces);
    frame_sums_free(&work.costs);
    frame_sums_free(&functions);
}

static int run(struct request *request, void *options) {
    static const struct lister lister = {"instructions", "address", true, gather};
    return listing_run(&lister, request, options);
}

int disasm_main(int count, char **arguments) {
    struct listing_options options = {.functions = DEFAULT_LISTED_FUNCTIONS};
    const struct cli_option table[] = {LISTING_OPTIONS(&options), {0}};
    const struct report report = {
        .usage = "disasm REGEX [PROFILE...] [OPTION...]",
        .description =
            "Show the machine code of the functions that match, with the cost of each\n"
            "instruction. It needs objdump, and the binary that was profiled. A sample often\n"
            "lands on the instruction after the slow one.\n",
        .examples = "  prof disasm checksum                    its costly instructions\n"
                    "  prof disasm libz.so.1+0x4a10            a function without a symbol\n"
                    "  prof disasm checksum --binary old/app   if the program was rebuilt since\n",
        .subject = "REGEX",
        .options = table,
        .run = run,
        .context = &options,
    };
    return report_main(&report, count, arguments);
}
