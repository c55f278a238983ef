#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/grpc/client.h"
#include "cli/output_file.h"
#include "cli/recording.h"
#include "cli/threads.h"
#include "preload/control/kinds.h"
#include "preload/control/quantity.h"

#include <errno.h>
#include <getopt.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

static const char help[] =
    "Usage: prof fetch TARGET KIND [--seconds N] -o FILE\n"
    "       prof fetch TARGET threads\n"
    "\n"
    "Take one profile from a running program, without disturbing its windows.\n"
    "TARGET is a pid; a control FIFO, for all processes of its tree, merged; or a gRPC\n"
    "server, as grpc://HOST:PORT or with TLS grpcs://HOST:PORT.\n"
    "KIND is binary, for the executable, or one of\n%s.\n"
    "Without -o, threads prints each thread's stack, whose lock it waits for, and any deadlock.\n"
    "\n"
    "Options:\n"
    "  --seconds N        record for this long; Ctrl-C ends it early and keeps the data.\n"
    "                     Without it: cpu and wall are the unnamed window so far, or else the\n"
    "                     next 30 seconds; threads is now; the others are totals since load\n"
    "  -o, --output FILE  where to write; - is standard output\n"
    "  --cacert FILE      with TLS, trust the certificates in this PEM file\n"
    "  --token-file FILE  send the server this token (default $PROF_TOKEN)\n"
    "\n"
    "Examples:\n"
    "  prof fetch 1234 cpu --seconds 10 -o cpu.pprof\n"
    "  prof fetch /tmp/app.ctl heap -o heap.pprof\n"
    "  prof fetch grpc://localhost:7070 mutex -o mutex.pprof\n"
    "  prof fetch 1234 threads\n";

struct request {
    const char *target, *path;
    bool wants_help, wants_binary;
    enum kind kind;
    struct remote_options options;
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
    static const struct option options[] = {
        {"seconds", required_argument, NULL, 's'}, {"output", required_argument, NULL, 'o'},
        {"cacert", required_argument, NULL, 'c'},  {"token-file", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},          {0}};
    for (int option; (option = getopt_long(count, arguments, ":ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return request->wants_help = true;
        const char *allowed;
        if (option == 'o')
            request->path = optarg;
        else if (option == 'c')
            request->options.cacert = optarg;
        else if (option == 't')
            request->options.token_file = optarg;
        else if (option != 's')
            return complain("%s %s; see prof fetch --help",
                            option == ':' ? "no value for" : "unknown option",
                            arguments[optind - 1]);
        else if ((allowed = take_duration(&request->options.duration_ns, optarg)))
            return complain("--seconds takes %s, not '%s'", allowed, optarg);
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

static bool ask_collector(const struct target *target, const struct request *request,
                          struct reply *reply) {
    const struct kind_info *kind = &kind_table[request->kind];
    int64_t duration_ns = request->options.duration_ns;
    if (!duration_ns && !kind->counts_from_load && !kind->is_instant &&
        !kinds_have(target->recording, request->kind))
        duration_ns = DEFAULT_RECORDING_NS;
    char time[QUANTITY_TEXT_SIZE] = "", line[128];
    if (duration_ns)
        quantity_format(QUANTITY_NANOSECONDS, duration_ns, time);
    snprintf(line, sizeof line, "fetch %s %s pid=%d", kind->name, time, target->pid);
    if ((recording_connection = target_send(target, line)) < 0)
        return false;
    if (duration_ns)
        recording_begin(request->kind, duration_ns, end_recording);
    bool is_answered = target_receive(recording_connection, reply);
    if (duration_ns)
        recording_end();
    reply_show(reply, stderr);
    return is_answered && !reply->failed && reply->data;
}

static bool ask_server(const struct request *request, struct reply *reply) {
    return request->wants_binary
               ? grpc_fetch_binary(request->target, &request->options, reply)
               : grpc_fetch(request->target, &request->options, request->kind, reply);
}

/* `target` is NULL for a gRPC server. */
static bool fetch(const struct target *target, const struct request *request, FILE *out) {
    if (target && request->wants_binary)
        return copy_executable(target->pid ? target->pid : target->first_host, out);
    struct reply reply = {0};
    bool is_whole = target ? ask_collector(target, request, &reply) : ask_server(request, &reply);
    if (is_whole && !request->path)
        is_whole = threads_print(reply.data, reply.data_size, out);
    else if (is_whole)
        fwrite(reply.data, 1, reply.data_size, out);
    reply_clear(&reply);
    return is_whole;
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
    bool is_local = !remote_is_grpc(request.target);
    if ((is_local && !target_find(request.target, &target)) ||
        !output_file_open(&file, request.path ? request.path : "-"))
        return EXIT_FAILURE;
    bool is_whole = fetch(is_local ? &target : NULL, &request, file.stream);
    return output_file_close(&file, is_whole) ? EXIT_SUCCESS : EXIT_FAILURE;
}
