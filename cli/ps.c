#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/report/output.h"
#include "preload/control/text.h"

#include <stdlib.h>

static const char help[] =
    "Usage: prof ps [--json]\n"
    "\n"
    "List your programs that are running with libprof.so preloaded (root sees everyone's),\n"
    "with the number of open windows and the control FIFO of each.\n"
    "\n"
    "Examples:\n"
    "  prof ps          the pids to give to prof ctl and prof fetch\n"
    "  prof ps --json   the same, for a script\n";

static size_t count_windows(const struct reply *status) {
    size_t count = 0;
    for (size_t window = 0; (window = reply_next_item(status, window, "windows"));)
        count++;
    return count;
}

static void list_hosts(const struct collector *collector, struct reply *list) {
    const struct reply *status = &collector->status;
    for (size_t host = 0; (host = collector_next_host(collector, host));) {
        reply_item(list, "hosts");
        reply_number(list, "pid", reply_find_number(status, host, "pid"));
        reply_number(list, "windows", (int64_t)count_windows(status));
        reply_text(list, "fifo", reply_find(status, 0, "fifo"));
        reply_text(list, "program", reply_find(status, host, "program"));
        reply_text(list, "command", reply_find(status, host, "command"));
    }
}

static void print_table(const struct reply *list, struct output *output) {
    int width = (int)strlen("FIFO");
    for (size_t host = 0; (host = reply_next_item(list, host, "hosts"));) {
        int length = (int)strlen(reply_find(list, host, "fifo"));
        width = length > width ? length : width;
    }
    fprintf(output->stream, "%7s  %7s  %-*s  COMMAND\n", "PID", "WINDOWS", width, "FIFO");
    for (size_t host = 0; (host = reply_next_item(list, host, "hosts"));) {
        const char *fifo = *reply_find(list, host, "fifo") ? reply_find(list, host, "fifo") : "-";
        int used = fprintf(output->stream, "%7s  %7s  ", reply_find(list, host, "pid"),
                           reply_find(list, host, "windows"));
        text_print(output->stream, fifo);
        fprintf(output->stream, "%*s  ", width - (int)strlen(fifo), "");
        output_end_line_with(output, reply_find(list, host, "command"), used + width + 2);
    }
}

int ps_main(int count, char **arguments) {
    bool is_json = false;
    for (int i = 1; i < count; i++) {
        if (asks_for_help(arguments[i]))
            return fputs(help, stdout) < 0;
        if (!(is_json = !strcmp(arguments[i], "--json"))) {
            complain("unexpected '%s'; see prof ps --help", arguments[i]);
            return EXIT_USAGE;
        }
    }
    size_t collector_count;
    struct collector *collectors = collectors_find(&collector_count);
    struct reply list = {0};
    for (size_t i = 0; i < collector_count; i++)
        list_hosts(&collectors[i], &list);
    collectors_free(collectors, collector_count);

    struct output output;
    output_begin(&output);
    if (is_json && !list.count)
        fputs("{\"ok\": true, \"messages\": [], \"hosts\": []}\n", output.stream);
    else if (is_json)
        reply_print_json(&list, output.stream);
    else if (list.count)
        print_table(&list, &output);
    else
        complain("no program is being profiled; start one with `prof run -- CMD`");
    reply_clear(&list);
    return output_finish(&output) ? EXIT_SUCCESS : EXIT_FAILURE;
}
