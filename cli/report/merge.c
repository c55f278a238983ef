#include <stdlib.h>

#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/report/view.h"
#include "proto/pprof_writer.h"

static bool write_profile(const struct view *view, void *context) {
    const char *path = *(const char **)context;
    struct profile *profile = view->profile;
    profile->duration_ns = view->duration_ns;
    if (!view->nothing_in_use)
        profile->default_sample_type = profile->sample_types[view->column].type;
    progress_step("writing", path);
    size_t size;
    uint8_t *bytes = pprof_encode(profile, &size);
    progress_end();
    struct output_file file;
    bool is_open = output_file_open(&file, path);
    if (is_open)
        fwrite(bytes, 1, size, file.stream);
    free(bytes);
    return is_open && output_file_close(&file, true);
}

static int run(struct request *request, void *context) {
    return view_show(request, write_profile, context);
}

int merge_main(int count, char **arguments) {
    const char *path = NULL;
    const struct cli_option table[] = {
        {'o', "output", "FILE", "the pprof file to write; - is standard output", take_text, &path,
         .is_required = true},
        {0},
    };
    const struct report report = {
        .usage = "merge [PROFILE...] -o FILE [OPTION...]",
        .description = "Add profiles of one kind together, into one pprof file. What the options\n"
                       "below select, subtract or name goes into the file too.\n",
        .examples =
            "  prof merge out/ -o all.pprof             every process of the newest window\n"
            "  prof merge out/*.cpu.pprof -o day.pprof  every window\n"
            "  prof merge --scope login -o login.pprof  one kind of request\n"
            "  prof merge raw.pprof --binary app.debug -o named.pprof\n",
        .options = table,
        .run = run,
        .context = &path,
    };
    return report_main(&report, count, arguments);
}
