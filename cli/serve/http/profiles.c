/* The routes that give profiles, with Go's rules for `seconds`, `debug` and `gc`. */
#include <stdlib.h>

#include "cli/complain.h"
#include "cli/serve/http/go_text.h"
#include "cli/serve/http/query.h"
#include "cli/serve/http/regroup.h"
#include "cli/serve/http/routes.h"
#include "proto/format.h"
#include "proto/pprof_reader.h"
#include "proto/pprof_writer.h"

enum { DEFAULT_RECORDING_S = 30, DEFAULT_TRACE_S = 1 };

static struct answer *own_profile(struct exchange *exchange) {
    return &exchange->profiles[exchange->route->kind];
}

static void fetch(struct exchange *exchange, int64_t duration_ns, exchange_step *next) {
    exchange_fetch(exchange, own_profile(exchange), exchange->route->kind, duration_ns);
    exchange_then(exchange, next);
}

static void name_download(struct exchange *exchange, const char *suffix) {
    exchange->content_type = BINARY_TYPE;
    exchange->file_name = concat(exchange->route->name, suffix, NULL);
}

static void reply_as_fetched(struct exchange *exchange) {
    const struct reply *reply = &own_profile(exchange)->reply;
    name_download(exchange, "");
    exchange_reply(exchange, reply->data, reply->data_size);
}

void route_recording(struct exchange *exchange) {
    fetch(exchange, query_whole_seconds_ns(exchange->request, DEFAULT_RECORDING_S),
          reply_as_fetched);
}

void route_trace(struct exchange *exchange) {
    fetch(exchange, query_seconds_ns(exchange->request, DEFAULT_TRACE_S), reply_as_fetched);
}

static struct profile *decode(const struct answer *answer) {
    char *error = NULL;
    struct profile *profile = pprof_decode(answer->reply.data, answer->reply.data_size, &error);
    if (!profile)
        complain("the collector's profile: %s", error);
    free(error);
    return profile;
}

static bool write_text(void *context, FILE *out) {
    struct exchange *exchange = context;
    struct profile *profile = decode(own_profile(exchange));
    if (profile)
        go_text_print(out, profile, exchange->route->kind,
                      query_integer(exchange->request, "debug"));
    profile_destroy(profile);
    return profile != NULL;
}

static void reply_with_text(struct exchange *exchange) {
    exchange->content_type = TEXT_TYPE;
    exchange_reply_by_job(exchange, write_text);
}

static bool write_delta(void *context, FILE *out) {
    struct exchange *exchange = context;
    bool has_baseline = exchange->baseline.reply.data != NULL;
    struct profile *window = decode(own_profile(exchange)),
                   *baseline = has_baseline ? decode(&exchange->baseline) : NULL;
    bool is_whole = window && (baseline || !has_baseline);
    if (is_whole) {
        struct profile *delta = regroup_as_delta(window, baseline);
        size_t size;
        uint8_t *bytes = pprof_encode(delta, &size);
        fwrite(bytes, 1, size, out);
        free(bytes);
        profile_destroy(delta);
    }
    profile_destroy(window);
    profile_destroy(baseline);
    return is_whole;
}

static void reply_with_delta(struct exchange *exchange) {
    name_download(exchange, "-delta");
    exchange_reply_by_job(exchange, write_delta);
}

/* Go subtracts two snapshots. A window gives the same, and is there even if the program ends. */
static void record_delta(struct exchange *exchange, int64_t duration_ns) {
    enum kind kind = exchange->route->kind;
    if (kind_table[kind].source == SOURCE_HEAP || kind_table[kind].is_instant)
        exchange_fetch(exchange, &exchange->baseline, kind, 0);
    /* The difference of two peaks would mean nothing: this is the peak of those seconds. */
    fetch(exchange, duration_ns, kind == KIND_PEAK ? reply_as_fetched : reply_with_delta);
}

static void take_snapshot(struct exchange *exchange) {
    fetch(exchange, 0,
          query_integer(exchange->request, "debug") ? reply_with_text : reply_as_fetched);
}

static void collect_garbage(struct exchange *exchange) {
    char *line = formatted("gc pid=%d", exchange->pid);
    exchange->gc.may_fail = true; /* An allocator that cannot return memory still has a profile. */
    exchange_command(exchange, &exchange->gc, line);
    exchange_then(exchange, take_snapshot);
    free(line);
}

void route_snapshot(struct exchange *exchange) {
    char text[QUERY_VALUE_SIZE];
    bool is_delta = *query_value(exchange->request, "seconds", text);
    if (is_delta && query_integer(exchange->request, "seconds") <= 0)
        exchange_refuse(exchange, HTTP_BADREQUEST,
                        "invalid value for \"seconds\" - must be a positive integer");
    else if (is_delta && query_integer(exchange->request, "debug"))
        exchange_refuse(exchange, HTTP_BADREQUEST, "seconds and debug params are incompatible");
    else if (is_delta)
        record_delta(exchange, query_whole_seconds_ns(exchange->request, 0));
    else if (exchange->route->kind == KIND_HEAP && query_integer(exchange->request, "gc") > 0)
        collect_garbage(exchange);
    else
        take_snapshot(exchange);
}
