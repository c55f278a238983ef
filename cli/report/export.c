/* Folded stacks: `root;caller;leaf VALUE`, or for a difference `root;caller;leaf BASE VALUE`, which
 * is what flamegraph.pl takes for a red and blue graph. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/output_file.h"
#include "cli/report/frames.h"
#include "cli/report/heading.h"
#include "cli/report/sample_labels.h"
#include "proto/array.h"

enum { COLUMN_BASE, COLUMN_OWN };

static const char *take_format(void *unused, char *text) {
    (void)unused;
    return strcasecmp(text, "folded") == 0 ? NULL : "folded";
}

/* The format has no escapes. A `;` would part a name, a `#` begin a comment, and a last word that
 * is a number be read as a value. */
static char *foldable(const char *name) {
    char *text = output_escape(name), *last_space = strrchr(text, ' ');
    for (char *semicolon = text; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ':';
    if (*text == '#')
        *text = '_';
    if (last_space && !last_space[1 + strspn(last_space + 1, "0123456789.")])
        *last_space = '_';
    return text;
}

/* A profile whose "locations" are frame ids adds up the samples of equal stacks. */
static struct profile *sum_stacks(const struct view *view, struct frames *frames) {
    struct profile *stacks = profile_create();
    profile_add_sample_type(stacks, "base", "");
    profile_add_sample_type(stacks, "own", "");
    profile_string base_key = profile_find_string(view->profile, BASE_LABEL);
    for (size_t i = 0; i < view->profile->sample_count; i++) {
        const struct profile_sample *sample = &view->profile->samples[i];
        int64_t value = profile_value_sum(sample->values[view->column], 0), values[2] = {0};
        bool is_base = sample_label(sample, base_key);
        values[is_base ? COLUMN_BASE : COLUMN_OWN] = is_base ? -value : value;
        struct frame_list stack = frames_of_sample(frames, sample);
        if (value != 0)
            profile_add_sample(stacks, &(struct profile_sample){.location_count = stack.count,
                                                                .location_ids = stack.ids,
                                                                .values = values});
    }
    return stacks;
}

static int compare_from_root(const void *left, const void *right, void *context) {
    const struct profile_sample *a = left, *b = right;
    char **names = context;
    uint32_t i = a->location_count, j = b->location_count;
    for (; i > 0 && j > 0; i--, j--)
        if (a->location_ids[i - 1] != b->location_ids[j - 1])
            return strcmp(names[a->location_ids[i - 1]], names[b->location_ids[j - 1]]);
    return ARRAY_ORDER(i, j);
}

static void print_folded(FILE *out, const struct view *view) {
    struct frames frames = frames_create(view->profile, FRAMES_BY_FUNCTION);
    char **names = XCNEWVEC(char *, frames.count + 1);
    for (size_t i = 0; i < frames.count; i++)
        names[i] = foldable(frames.items[i].name);
    struct profile *stacks = sum_stacks(view, &frames);
    if (stacks->sample_count > 0)
        qsort_r(stacks->samples, stacks->sample_count, sizeof *stacks->samples, compare_from_root,
                names);
    else
        complain("%s", heading_explain_emptiness(view));

    for (size_t i = 0; i < stacks->sample_count; i++) {
        const struct profile_sample *stack = &stacks->samples[i];
        if (stack->location_count == 0)
            fputs("[no stack] ", out);
        for (uint32_t depth = stack->location_count; depth-- > 0;)
            fprintf(out, "%s%c", names[stack->location_ids[depth]], depth ? ';' : ' ');
        if (view->is_difference)
            fprintf(out, "%" PRId64 " ", stack->values[COLUMN_BASE]);
        fprintf(out, "%" PRId64 "\n", stack->values[COLUMN_OWN]);
    }
    profile_destroy(stacks);
    freeargv(names);
    frames_free(&frames);
}

static bool export(const struct view *view, void *context) {
    const char *path = *(const char **)context;
    if (strcmp(path, "-") == 0) {
        struct output output;
        output_begin(&output);
        print_folded(output.stream, view);
        return output_finish(&output);
    }
    struct output_file file;
    if (!output_file_open(&file, path))
        return false;
    print_folded(file.stream, view);
    return output_file_close(&file, true);
}

static int run(struct request *request, void *context) {
    return view_show(request, export, context);
}

int export_main(int count, char **arguments) {
    const char *path = "-";
    const struct cli_option table[] = {
        {0, "format", "FORMAT", "folded, which is the default", take_format, .target = NULL},
        {'o', "output", "FILE", "write to this file instead of standard output", take_text,
         .target = &path},
        {0},
    };
    const struct report report = {
        .usage = "export [PROFILE...] [--format folded] [OPTION...]",
        .description =
            "Print folded stacks, which flamegraph.pl, speedscope and Perfetto read: a line\n"
            "`root;caller;leaf VALUE` for each stack, in the profile's own unit. With --base\n"
            "the base's value comes before it.\n",
        .examples = "  prof export --format folded | flamegraph.pl > cpu.svg\n"
                    "  prof export --kind allocs -o allocs.folded\n",
        .options = table,
        .run = run,
        .context = &path,
    };
    return report_main(&report, count, arguments);
}
