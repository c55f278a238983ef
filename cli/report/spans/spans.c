#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/report/nesting.h"
#include "cli/report/spans/findings.h"
#include "proto/array.h"
#include "proto/format.h"
#include "proto/value_format.h"

enum { LEAST_STARVED_NS = 100 * 1000 * 1000 };

struct spans_options {
    size_t spans, names;
    bool json;
};

static int compare_by_total(const void *left, const void *right) {
    const struct span_group *const *a = left, *const *b = right;
    int by_total = ARRAY_ORDER((*b)->own.total_ns, (*a)->own.total_ns);
    return by_total ? by_total : ARRAY_ORDER(*a, *b);
}

static void order_groups(struct findings *findings, size_t most) {
    const struct span_table *table = findings->table;
    findings->groups = XNEWVEC(const struct span_group *, table->group_count);
    for (size_t i = 0; i < table->group_count; i++)
        findings->groups[i] = &table->groups[i];
    qsort(findings->groups, table->group_count, sizeof *findings->groups, compare_by_total);
    findings->groups_shown = rows_to_show(table->group_count, most);
}

/* --span and --frame choose the spans to explain, and leave alone those to compare them with. */
static void choose_slowest(struct findings *findings, const struct filter *filter, size_t most,
                           const struct evidence *evidence) {
    const struct span_table *table = findings->table;
    struct span_keys keys = span_keys_of(table->profile);
    struct nesting nesting = nesting_create(table->profile);
    for (size_t i = 0; i < table->span_count; i++) {
        struct slow_span slow = {.span = &table->spans[i]};
        if (!filter_is_in_spans(filter, &nesting, &keys, slow.span->sample) ||
            (++findings->candidate_count > most && most))
            continue;
        if (evidence)
            slow.blame = blame_span(table, evidence, i);
        ARRAY_APPEND(findings->slowest, findings->slowest_count, slow);
    }
    nesting_free(&nesting);
}

static bool show(const struct view *spans, const struct view *samples, const struct filter *filter,
                 const struct spans_options *options) {
    struct span_table table = span_table_create(spans->profile);
    struct evidence evidence = samples ? evidence_gather(&table, samples) : (struct evidence){0};
    struct findings findings = {spans, samples, .table = &table};
    order_groups(&findings, options->names);
    choose_slowest(&findings, filter, options->spans, samples ? &evidence : NULL);

    struct output output;
    output_begin(&output);
    (options->json ? findings_print_json : findings_print_text)(&output, &findings);
    free(findings.groups);
    free(findings.slowest);
    evidence_free(&evidence);
    span_table_free(&table);
    return output_finish(&output);
}

static bool load_spans(struct view *spans, const struct request *request) {
    struct request only_spans = *request;
    only_spans.kind = KIND_SPANS;
    only_spans.sample_type = NULL;
    only_spans.binaries.count = 0;
    only_spans.hides_runtime = false;
    only_spans.filter =
        (struct filter){.scopes = request->filter.scopes, .labels = request->filter.labels};
    return view_load(spans, &only_spans) &&
           (profile_find_sample_type(spans->profile, "spans") >= 0 ||
            complain("%s is no spans profile", spans->input.files[0].path));
}

/* Success may leave the view without a profile. */
static bool load_samples(struct view *samples, const struct request *request,
                         const struct view *spans) {
    struct request beside = *request;
    beside.sample_type = NULL;
    beside.filter.scopes.count = 0;
    beside.filter.span = 0;
    beside.filter.frames = (struct frame_range){0};
    beside.kind = request->kind == KIND_CPU ? KIND_CPU : KIND_WALL;
    if (!view_load_beside(samples, &beside, spans))
        return false;
    if (samples->profile || request->kind == beside.kind)
        return true;
    beside.kind = KIND_CPU;
    return view_load_beside(samples, &beside, spans);
}

static void adopt_notes(struct words *notes, const struct words *others) {
    for (size_t i = 0; i < others->count; i++) {
        bool is_new = true;
        for (size_t j = 0; j < notes->count; j++)
            is_new &= strcmp(notes->items[j], others->items[i]) != 0;
        if (is_new)
            take_word(notes, xstrdup(others->items[i]));
    }
}

static int64_t running_ns(const struct view *wall) {
    const struct profile *profile = wall->profile;
    profile_string state = profile_find_string(profile, "state");
    profile_string running = profile_find_string(profile, "running");
    int64_t total = 0;
    for (size_t i = 0; running && i < profile->sample_count; i++)
        if (sample_text(&profile->samples[i], state) == running)
            total = profile_value_sum(total, profile->samples[i].values[wall->column]);
    return total;
}

/* 0 if the window has no cpu profile. */
static int64_t cpu_ns_beside(const struct view *view) {
    struct input cpu;
    int64_t total = 0;
    if (input_load_beside(&cpu, &view->input, "cpu") && cpu.profile) {
        int column = profile_find_sample_type(cpu.profile, "cpu");
        for (size_t i = 0; column >= 0 && i < cpu.profile->sample_count; i++)
            total = profile_value_sum(total, cpu.profile->samples[i].values[column]);
    }
    input_free(&cpu);
    return total;
}

/* A wall profile charges the wait for a processor to whatever code was about to run. */
static void note_starvation(struct view *spans, const struct view *samples) {
    if (!samples->profile || strcmp(samples->kind, "wall") != 0 || samples->is_filtered ||
        samples->is_difference)
        return;
    int64_t ready_ns = running_ns(samples), cpu_ns = cpu_ns_beside(spans);
    if (cpu_ns > 0 && cpu_ns < ready_ns / 2 && ready_ns - cpu_ns >= LEAST_STARVED_NS)
        take_word(&spans->notes,
                  formatted("threads were ready to run for %s and got %s of CPU, so much of these "
                            "times is waiting for a processor; --kind cpu shows the work alone",
                            value_format(ready_ns, "nanoseconds").text,
                            value_format(cpu_ns, "nanoseconds").text));
}

static int run(struct request *request, void *options) {
    enum kind kind = request->kind;
    if (kind != KIND_COUNT && kind != KIND_SPANS && kind != KIND_WALL && kind != KIND_CPU) {
        complain("spans are explained by wall or cpu; for %s, see prof top --kind %s --by scope",
                 kind_table[kind].name, kind_table[kind].name);
        return EXIT_USAGE;
    }
    struct view spans, samples = {0};
    bool is_done = load_spans(&spans, request) && load_samples(&samples, request, &spans);
    adopt_notes(&spans.notes, &samples.notes);
    if (is_done && spans.own_total > 0)
        note_starvation(&spans, &samples);
    is_done = is_done && show(&spans, samples.profile ? &samples : NULL, &request->filter, options);
    view_free(&samples);
    view_free(&spans);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int spans_main(int count, char **arguments) {
    struct spans_options options = {.spans = 5, .names = 20};
    const struct cli_option table[] = {
        {'n', NULL, "N", "explain the N slowest spans (default 5); 0 explains all", take_count,
         .target = &options.spans},
        {0, "names", "N", "show N names (default 20); 0 shows all", take_count,
         .target = &options.names},
        JSON_OPTION(&options.json),
        {0},
    };
    const struct report report = {
        .usage = "spans [PROFILE...] [OPTION...]",
        .description =
            "Show how long frames, scopes and requests took, by name. Then show the slowest,\n"
            "each with the functions that set it apart from a typical one of its name. Those\n"
            "come from the window's wall profile, or else its cpu profile; --kind chooses.\n",
        .examples = "  prof run --frame SDL_RenderPresent -- ./game && prof spans\n"
                    "  prof spans --scope 'GET /search'   the slowest requests of one name\n"
                    "  prof spans --frame 412             what was special about one frame\n"
                    "  prof spans after/ --base before/   the percentiles of two runs\n",
        .options = table,
        .run = run,
        .context = &options,
    };
    return report_main(&report, count, arguments);
}
