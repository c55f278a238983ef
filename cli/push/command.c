/* prof push. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/push/intervals.h"
#include "cli/token.h"
#include "preload/control/quantity.h"

/* The server would take a peak for the live heap, and spans for wall time. */
#define PUSHABLE_KINDS                                                                          \
    (1u << KIND_CPU | 1u << KIND_WALL | 1u << KIND_HEAP | 1u << KIND_MUTEX | 1u << KIND_BLOCK | \
     1u << KIND_THREADCREATE | 1u << KIND_THREADS)
#define PUSHABLE_NAMES "cpu,wall,heap,mutex,block,threadcreate,threads"

enum { MOST_QUEUED = 10000 };

struct push_options {
    struct ingest_options ingest;
    struct words kept_keys;
    kind_set kinds;
    int64_t interval_ns;
    size_t queue, retries;
};

static const char *take_kinds(void *target, char *text) {
    kind_set kinds = 0;
    struct problem unused;
    if (!strcasecmp(text, "all"))
        kinds = PUSHABLE_KINDS;
    else if (kinds_parse(text, &kinds, &unused) && kinds_have(kinds, KIND_ALLOCS))
        kinds = (kinds & ~(1u << KIND_ALLOCS)) | 1u << KIND_HEAP;
    *(kind_set *)target = kinds;
    return kinds && !(kinds & ~PUSHABLE_KINDS) ? NULL : "all, or some of " PUSHABLE_NAMES;
}

/* The server refuses a profile that began over an hour ago. */
static const char *take_interval(void *target, char *text) {
    int64_t *ns = target;
    return quantity_parse(QUANTITY_NANOSECONDS, text, ns) && *ns >= 10 * MILLISECOND_NS &&
                   *ns <= 1800 * SECOND_NS
               ? NULL
               : "a time from 10ms to 30m";
}

static const char *take_queue(void *target, char *text) {
    size_t *count = target;
    return !take_count(count, text) && *count && *count <= MOST_QUEUED ? NULL
                                                                       : "a number from 1 to 10000";
}

static int print_help(const struct cli_option *table) {
    fputs("Usage: prof push TARGET --url URL --name SERVICE [OPTION...]\n"
          "\n"
          "Upload a running program's profiles to Pyroscope, until it ends or Ctrl-C.\n"
          "TARGET is a pid, or a control FIFO for all processes of its tree, merged.\n"
          "\n"
          "Examples:\n"
          "  prof push /tmp/app.ctl --url http://localhost:4040 --name shop --label env=test\n"
          "  prof push 1234 --url https://example.net --name shop --user 42 --token-file token\n"
          "\n"
          "Options:\n",
          stdout);
    options_print(stdout, table);
    return EXIT_SUCCESS;
}

static volatile sig_atomic_t stop_fd;

static void ask_to_stop(int number) {
    (void)number;
    int saved_errno = errno;
    eventfd_write(stop_fd, 1);
    errno = saved_errno;
}

/* The same signal again ends prof at once. */
static void catch_stop_signals(void) {
    stop_fd = eventfd(0, EFD_CLOEXEC);
    struct sigaction action = {.sa_handler = ask_to_stop,
                               .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static bool record_and_upload(const struct push_options *options, const struct target *target,
                              struct ingest *ingest) {
    catch_stop_signals();
    struct series series = {&options->ingest.labels, .kept_keys = &options->kept_keys};
    struct intervals intervals = {.target = *target,
                                  .kinds = options->kinds,
                                  .length_ns = options->interval_ns,
                                  .series = &series,
                                  .outbox = outbox_open(ingest, options->queue, options->retries),
                                  .stop_fd = stop_fd};
    if (!intervals.outbox)
        return false;
    char kinds[KINDS_TEXT_SIZE], time[QUANTITY_TEXT_SIZE];
    complain("pushing %s every %s to %s", kinds_format(options->kinds, kinds),
             quantity_format(QUANTITY_NANOSECONDS, options->interval_ns, time),
             options->ingest.url);
    bool is_recorded = intervals_record(&intervals);
    series_clear(&series);
    return outbox_close(intervals.outbox) && is_recorded;
}

static int push(const struct words *operands, const struct push_options *options) {
    if (operands->count != 1) {
        complain("push needs one target; see prof push --help");
        return EXIT_USAGE;
    }
    struct ingest *ingest = ingest_create(&options->ingest);
    if (!ingest)
        return EXIT_USAGE;
    struct target target;
    bool is_done =
        target_find(operands->items[0], &target) && record_and_upload(options, &target, ingest);
    ingest_destroy(ingest);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int push_main(int count, char **arguments) {
    struct push_options options = {.kinds = 1u << KIND_CPU | 1u << KIND_HEAP | 1u << KIND_MUTEX,
                                   .interval_ns = 15 * SECOND_NS,
                                   .queue = 64,
                                   .retries = 8};
    struct ingest_options *ingest = &options.ingest;
    const struct cli_option table[] = {
        {0, "url", "URL", "the server, such as http://localhost:4040", take_text, &ingest->url,
         .is_required = true},
        {0, "name", "SERVICE", "the service's name there", take_text, &ingest->service,
         .is_required = true},
        {0, "kinds", "KIND,...",
         "what to upload (default cpu,heap,mutex): all, or some of\n" PUSHABLE_NAMES, take_kinds,
         .target = &options.kinds},
        {0, "interval", "TIME", "how often (default 15s)", take_interval,
         .target = &options.interval_ns},
        {0, "label", "KEY=VALUE", "put this on every profile; may be repeated", take_word,
         .target = &ingest->labels},
        {0, "keep-label", "KEY", "send the samples' label thread, or lock, too", take_word,
         .target = &options.kept_keys},
        {0, "tenant", "ID", "send it as X-Scope-OrgID", take_text, .target = &ingest->tenant},
        {0, "token-file", "FILE",
         "send the bearer token in this file; " TOKEN_VARIABLE "\nin the environment does too",
         take_text, .target = &ingest->token_file},
        {0, "user", "NAME", "use basic auth, with the token as password", take_text,
         .target = &ingest->user},
        {0, "cacert", "FILE", "trust these certificates (PEM), not the system's", take_text,
         .target = &ingest->cacert},
        {0, "insecure", NULL, "allow a token over http to another machine", take_switch,
         .target = &ingest->is_insecure},
        {0, "retries", "N", "further tries for each profile (default 8)", take_count,
         .target = &options.retries},
        {0, "queue", "N", "profiles that may wait; then the oldest go (default 64)", take_queue,
         .target = &options.queue},
        {0},
    };
    struct words operands = {0};
    enum options_outcome outcome =
        options_parse((const struct cli_option *[]){table, NULL}, count, arguments, &operands);
    int status = outcome == OPTIONS_TAKEN       ? push(&operands, &options)
                 : outcome == OPTIONS_WANT_HELP ? print_help(table)
                                                : EXIT_USAGE;
    free(operands.items);
    free(options.kept_keys.items);
    free(ingest->labels.items);
    return status;
}
