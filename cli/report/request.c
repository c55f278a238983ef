#include "cli/report/request.h"

#include <stdlib.h>
#include <string.h>

#include "cli/complain.h"
#include "cli/report/output.h"

static char default_folder[] = "libprof.out/latest";

static const char *pprof_kinds(void) {
    static char names[KINDS_TEXT_SIZE];
    kind_set kinds = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        kinds |= !kind_table[kind].own_extension << kind;
    return kinds_format(kinds, names);
}

static const char *take_kind(void *kind, char *text) {
    kind_set named;
    struct problem unused;
    if (!kinds_parse(text, &named, &unused) || __builtin_popcount(named) != 1)
        return pprof_kinds();
    *(enum kind *)kind = __builtin_ctz(named);
    return kind_table[*(enum kind *)kind].own_extension
               ? "a kind of pprof profile (open a trace in Perfetto)"
               : NULL;
}

static int print_help(const struct report *report, const struct cli_option *shared) {
    struct output output;
    output_begin(&output);
    output.is_paged = true;
    FILE *out = output.stream;
    fprintf(out, "Usage: prof %s\n\n%s\nExamples:\n%s\nOptions:\n", report->usage,
            report->description, report->examples);
    options_print(out, report->options);
    fputs("\nOptions of every report:\n", out);
    options_print(out, shared);
    fprintf(out,
            "\nPROFILE is a pprof file, or an output folder, which stands for all processes of\n"
            "its newest window. Several are merged. The default is %s.\n"
            "It may also be a server: grpc[s]://HOST:PORT, or a profile's http[s]:// URL.\n"
            "KIND is one of %s.\n",
            default_folder, pprof_kinds());
    return output_finish(&output) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const struct report *report, struct request *request, const char *command) {
    struct words *operands = &request->profiles;
    if (report->subject && operands->count == 0) {
        complain("%s needs a %s; see prof %s --help", command, report->subject, command);
        return EXIT_USAGE;
    }
    if (report->subject) {
        request->subject = operands->items[0];
        memmove(operands->items, operands->items + 1, --operands->count * sizeof(char *));
    }
    if (operands->count == 0)
        take_word(operands, default_folder);
    return report->run(request, report->context);
}

int report_main(const struct report *report, int count, char **arguments) {
    struct request request = {.kind = KIND_COUNT};
    struct filter *filter = &request.filter;
    const struct cli_option shared[] = {
        {0, "kind", "KIND", "the kind to take from a folder or server (default cpu)", take_kind,
         .target = &request.kind},
        {0, "sample", "TYPE", "the column to show, such as samples or alloc_objects", take_text,
         .target = &request.sample_type},
        {0, "base", "PROFILE", "show the change since this profile", take_word,
         .target = &request.bases},
        {0, "focus", "REGEX", "only stacks with a function that matches", take_word,
         .target = &filter->focus},
        {0, "ignore", "REGEX", "no stacks with a function that matches", take_word,
         .target = &filter->ignore},
        {0, "label", "KEY=VALUE", "only samples with this label, such as thread=main",
         filter_take_label, .target = &filter->labels},
        {0, "scope", "NAME", "only samples inside scopes or requests of this name", take_word,
         .target = &filter->scopes},
        {0, "span", "N", "only samples inside this one scope or request", filter_take_span,
         .target = &filter->span},
        {0, "frame", "N[-M]", "only samples inside these frames", filter_take_frames,
         .target = &filter->frames},
        {0, "hide-runtime", NULL,
         "charge what libc, the C++ library and the allocator cost\nto the functions that called "
         "them",
         take_switch, .target = &request.hides_runtime},
        {0, "binary", "PATH",
         "an executable, library or debug file to take names and\nlines from, or a folder of them",
         take_existing_path, .target = &request.binaries},
        {0, "seconds", "N", "how long a server is to record (default 30)", take_duration,
         .target = &request.remote.duration_ns},
        REMOTE_OPTIONS(&request.remote),
        {0},
    };
    const struct cli_option *const tables[] = {report->options, shared, NULL};
    enum options_outcome outcome = options_parse(tables, count, arguments, &request.profiles);
    int status = outcome == OPTIONS_TAKEN       ? run(report, &request, arguments[0])
                 : outcome == OPTIONS_WANT_HELP ? print_help(report, shared)
                                                : EXIT_USAGE;
    free(request.profiles.items);
    free(request.bases.items);
    free(request.binaries.items);
    filter_free(filter);
    return status;
}
