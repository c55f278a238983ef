#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/output_file.h"
#include "cli/threads.h"
#include "preload/control/kinds.h"
#include "preload/control/quantity.h"

#include <errno.h>
#include <getopt.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#define DEFAULT_RECORDING_NS (30 * SECOND_NS)

static const char help[] =
    "Usage: prof fetch TARGET KIND [--seconds N] -o FILE\n"
    "       prof fetch TARGET threads\n"
    "\n"
    "Take one profile from a running program, without disturbing its windows.\n"
    "TARGET is a pid, or a control FIFO for all processes of its tree, merged.\n"
    "KIND is binary, for the executable, or one of\n%s.\n"
    "Without -o, threads prints each thread's stack, whose lock it waits for, and any deadlock.\n"
    "\n"
    "Options:\n"
    "  --seconds N        record for this long; Ctrl-C ends it early and keeps the data.\n"
    "                     Without it: cpu and wall are the unnamed window so far, or else the\n"
    "                     next 30 seconds; threads is now; the others are totals since load\n"
    "  -o, --output FILE  where to write; - is standard output\n"
    "\n"
    "Examples:\n"
    "  prof fetch 1234 cpu --seconds 10 -o cpu.pprof\n"
    "  prof fetch /tmp/app.ctl heap -o heap.pprof\n"
    "  prof fetch 1234 threads\n";

struct request {
    const char *target, *path;
    bool wants_help, wants_binary;
    enum kind kind;
    int64_t duration_ns;
};

static bool parse_kind(const char *text, struct request *request) {
    if ((request->wants_binary = !strcasecmp(text, "binary")))
        return true;
    kind_set kinds;
    struct problem problem;
    if (!kinds_parse(text, &kinds, &problem))
        return complain("%s", problem.text);
    request->kind = __builtin_ctz(kinds);
    return __builtin_popcount(kinds) == 1 || complain("fetch takes one kind, not '%s'", text);
}

static bool parse_arguments(int count, char **arguments, struct request *request) {
    static const struct option options[] = {{"seconds", required_argument, NULL, 's'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(count, arguments, ":ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return request->wants_help = true;
        if (option == 'o')
            request->path = optarg;
        else if (option != 's')
            return complain("%s %s; see prof fetch --help",
                            option == ':' ? "no value for" : "unknown option",
                            arguments[optind - 1]);
        else if (!quantity_parse(QUANTITY_NANOSECONDS, optarg, &request->duration_ns) ||
                 !request->duration_ns)
            return complain("--seconds takes a time above 0, such as 10 or 0.5, not '%s'", optarg);
    }
    if (count - optind == 2 && !parse_kind(arguments[optind + 1], request))
        return false;
    request->target = arguments[optind];
    return (count - optind == 2 && (request->path || request->kind == KIND_THREADS)) ||
           complain("fetch needs a target, a kind and -o FILE; see prof fetch --help");
}

static bool copy_executable(pid_t pid, FILE *out) {
    char path[32], bytes[65536];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    FILE *in = fopen(path, "re");
    if (!in)
        return complain("cannot read %s: %s", path, strerror(errno));
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, in));)
        fwrite(bytes, 1, size, out);
    bool is_whole = !ferror(in);
    fclose(in);
    return is_whole || complain("cannot read all of %s", path);
}

static volatile sig_atomic_t recording_connection = -1;

static void end_recording(int number) {
    (void)number;
    shutdown(recording_connection, SHUT_WR);
}

static void announce_recording(int connection, const struct request *request) {
    recording_connection = connection;
    struct sigaction action = {.sa_handler = end_recording,
                               .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    char time[QUANTITY_TEXT_SIZE];
    complain("recording %s for %s; Ctrl-C ends it early", kind_table[request->kind].name,
             quantity_format(QUANTITY_NANOSECONDS, request->duration_ns, time));
}

static bool fetch_profile(const struct target *target, struct request *request, FILE *out) {
    const struct kind_info *kind = &kind_table[request->kind];
    if (!request->duration_ns && !kind->counts_from_load && !kind->is_instant &&
        !kinds_have(target->recording, request->kind))
        request->duration_ns = DEFAULT_RECORDING_NS;
    char time[QUANTITY_TEXT_SIZE] = "", line[128];
    if (request->duration_ns)
        quantity_format(QUANTITY_NANOSECONDS, request->duration_ns, time);
    snprintf(line, sizeof line, "fetch %s %s pid=%d", kind->name, time, target->pid);
    int connection = target_send(target, line);
    if (connection < 0)
        return false;
    if (request->duration_ns)
        announce_recording(connection, request);
    struct reply reply = {0};
    bool has_profile = target_receive(connection, &reply) && !reply.failed && reply.data;
    reply_show(&reply, stderr);
    if (has_profile && !request->path)
        has_profile = threads_print(reply.data, reply.data_size, out);
    else if (has_profile)
        fwrite(reply.data, 1, reply.data_size, out);
    reply_clear(&reply);
    return has_profile;
}

int fetch_main(int count, char **arguments) {
    struct request request = {0};
    if (!parse_arguments(count, arguments, &request))
        return EXIT_USAGE;
    char kinds[KINDS_TEXT_SIZE];
    if (request.wants_help)
        return printf(help, kinds_format(~0u, kinds)) < 0;

    /* The file is opened first, so that a bad path does not waste a recording. */
    struct target target;
    struct output_file file;
    if (!target_find(request.target, &target) ||
        !output_file_open(&file, request.path ? request.path : "-"))
        return EXIT_FAILURE;
    bool is_whole = request.wants_binary
                        ? copy_executable(target.pid ? target.pid : target.first_host, file.stream)
                        : fetch_profile(&target, &request, file.stream);
    return output_file_close(&file, is_whole) ? EXIT_SUCCESS : EXIT_FAILURE;
}
