#include "cli/collectors.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/grpc/client.h"
#include "cli/output_file.h"
#include "cli/recording.h"
#include "cli/report/thread_dump.h"
#include "preload/control/kinds.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

struct request {
    const char *target, *path;
    bool wants_binary;
    enum kind kind;
    struct remote_options options;
};

static int print_help(const struct cli_option *table) {
    char kinds[KINDS_TEXT_SIZE];
    printf("Usage: prof fetch TARGET KIND [--seconds N] -o FILE\n"
           "       prof fetch TARGET threads\n"
           "\n"
           "Take one profile from a running program, without disturbing its windows.\n"
           "TARGET is a pid; a control FIFO, for all processes of its tree, merged; or a gRPC\n"
           "server, as grpc://HOST:PORT or with TLS grpcs://HOST:PORT.\n"
           "KIND is binary, for the executable, or one of\n%s.\n"
           "Without -o, threads prints each thread's stack, whose lock it waits for, and any "
           "deadlock.\n"
           "\n"
           "Options:\n",
           kinds_format(~0u, kinds));
    options_print(stdout, table);
    fputs("\n"
          "Examples:\n"
          "  prof fetch 1234 cpu --seconds 10 -o cpu.pprof\n"
          "  prof fetch /tmp/app.ctl heap -o heap.pprof\n"
          "  prof fetch grpc://localhost:7070 mutex -o mutex.pprof\n"
          "  prof fetch 1234 threads\n",
          stdout);
    return EXIT_SUCCESS;
}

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

static bool take_operands(const struct words *operands, struct request *request) {
    if (operands->count == 2) {
        request->target = operands->items[0];
        if (!parse_kind(operands->items[1], request))
            return false;
        if (request->path || request->kind == KIND_THREADS)
            return true;
    }
    complain("fetch needs a target, a kind and -o FILE; see prof fetch --help");
    return false;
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
    char *line = fetch_line(request->kind, duration_ns, target->pid);
    recording_connection = target_send(target, line);
    free(line);
    if (recording_connection < 0)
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
        is_whole = thread_dump_print(reply.data, reply.data_size, out);
    else if (is_whole)
        fwrite(reply.data, 1, reply.data_size, out);
    reply_clear(&reply);
    return is_whole;
}

static int run(const struct words *operands, struct request *request) {
    if (!take_operands(operands, request))
        return EXIT_USAGE;

    /* The file is opened first, so that a bad path does not waste a recording. */
    struct target target;
    struct output_file file;
    bool is_local = !remote_is_grpc(request->target);
    if ((is_local && !target_find(request->target, &target)) ||
        !output_file_open(&file, request->path ? request->path : "-"))
        return EXIT_FAILURE;
    bool is_whole = fetch(is_local ? &target : NULL, request, file.stream);
    return output_file_close(&file, is_whole) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int fetch_main(int count, char **arguments) {
    struct request request = {0};
    const struct cli_option table[] = {
        {0, "seconds", "N",
         "record for this long; Ctrl-C ends it early and keeps the data.\n"
         "Without it: cpu and wall are the unnamed window so far, or else the\n"
         "next 30 seconds; threads is now; the others are totals since load",
         take_duration, .target = &request.options.duration_ns},
        {'o', "output", "FILE", "where to write; - is standard output", take_text,
         .target = &request.path},
        REMOTE_OPTIONS(&request.options),
        {0},
    };
    struct words operands = {0};
    enum options_outcome outcome =
        options_parse((const struct cli_option *[]){table, NULL}, count, arguments, &operands);
    int status = outcome == OPTIONS_TAKEN       ? run(&operands, &request)
                 : outcome == OPTIONS_WANT_HELP ? print_help(table)
                                                : EXIT_USAGE;
    free(operands.items);
    return status;
}
