/* prof report. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/page/page.h"
#include "cli/progress.h"

static int run(struct request *request, void *context) {
    const char *const *path = context;
    struct window window;
    struct output_file file;
    bool done = window_load(&window, request) && output_file_open(&file, *path);
    if (done) {
        progress_step("writing", *path);
        page_write(file.stream, &window);
        progress_end();
        done = output_file_close(&file, true);
    }
    window_free(&window);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int page_main(int count, char **arguments) {
    const char *path = NULL;
    const struct cli_option table[] = {
        {'o', "output", "FILE", "the page to write; - is standard output", take_text,
         .target = &path, .is_required = true},
        {0},
    };
    const struct report report = {
        .usage = "report [PROFILE...] -o FILE.html [OPTION...]",
        .description =
            "Write one page for a browser, with every kind that was recorded: a flame graph,\n"
            "a table, locks with their holders and waiters, and frames or requests.\n"
            "It needs no network and no other file.\n",
        .examples = "  prof report -o run.html                  the last run\n"
                    "  prof report new/ --base old/ -o d.html   what changed, in red and blue\n"
                    "  prof report --kind heap -o heap.html     open on the heap\n",
        .options = table,
        .run = run,
        .context = &path,
    };
    return report_main(&report, count, arguments);
}
