#include "cli/grpc/client.h"

#include "cli/complain.h"
#include "cli/grpc/channel.h"
#include "cli/grpc/service.h"
#include "cli/recording.h"
#include "proto/gzip.h"
#include "proto/pprof_reader.h"

#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>

/* Go's trace format has no end mark, so after a stop only silence tells that all of it has come. */
#define SILENCE_AT_END_NS (2 * SECOND_NS)
#define PAUSE_BEFORE_CHECK_NS (100 * MILLISECOND_NS)

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number) {
    (void)number;
    is_interrupted = true;
}

static bool is_gzip(struct evbuffer *content) {
    uint8_t start[GZIP_HEADER_SIZE];
    return gzip_has_magic(start, evbuffer_copyout(content, start, sizeof start));
}

static bool is_whole_gzip(struct evbuffer *content) {
    char *error = NULL;
    size_t size;
    uint8_t *text = gzip_inflate(evbuffer_pullup(content, -1), evbuffer_get_length(content),
                                 PPROF_MAX_BYTES, &size, &error);
    bool is_whole = text != NULL;
    free(text);
    free(error);
    return is_whole;
}

/* Go's agent sends a stopped recording at once, but keeps the stream open for the whole duration.
 * `checked_size` is that of the content when it was last found incomplete. */
static bool has_all_come(const struct exchange *recording, bool is_stopped, size_t *checked_size) {
    size_t size = evbuffer_get_length(recording->content);
    if (!size || size == *checked_size || recording->quiet_ns < PAUSE_BEFORE_CHECK_NS)
        return false;
    if (!is_gzip(recording->content))
        return is_stopped && recording->quiet_ns >= SILENCE_AT_END_NS;
    *checked_size = size;
    return is_whole_gzip(recording->content);
}

static bool stop(struct channel *channel, struct exchange *recording, int number) {
    Proto__NonLookupProfileType request = PROTO__NON_LOOKUP_PROFILE_TYPE__INIT;
    request.profile = number;
    bool is_stopped = channel_call(channel, "StopNonLookupProfile", &request.base);
    recording->quiet_ns = recording->delay_ns = 0;
    return is_stopped;
}

static struct exchange *record(struct channel *channel, int number, int64_t duration_ns) {
    Google__Protobuf__Duration duration = GOOGLE__PROTOBUF__DURATION__INIT;
    duration.seconds = duration_ns / SECOND_NS;
    duration.nanos = duration_ns % SECOND_NS;
    Proto__NonLookupProfileInputType request = PROTO__NON_LOOKUP_PROFILE_INPUT_TYPE__INIT;
    request.profiletype = number;
    request.duration = &duration;
    struct exchange *recording =
        channel_begin(channel, "NonLookupProfile", &request.base, duration_ns);

    is_interrupted = false;
    recording_begin(recording_kinds[number], duration_ns, interrupt);
    bool is_stopped = false, is_fine = true;
    size_t checked_size = 0;
    while (is_fine && !recording->is_over && !has_all_come(recording, is_stopped, &checked_size)) {
        if (is_interrupted && !is_stopped)
            is_fine = is_stopped = stop(channel, recording, number);
        else
            channel_run(channel);
    }
    recording_end();
    return is_fine && (!recording->is_over || channel_await(channel, recording)) ? recording : NULL;
}

static struct exchange *call_for_file(struct channel *channel, const char *method,
                                      const ProtobufCMessage *request) {
    struct exchange *exchange = channel_begin(channel, method, request, 0);
    return channel_await(channel, exchange) ? exchange : NULL;
}

/* Closes the channel. `exchange` is NULL after a failure. */
static bool keep_content(const char *url, struct channel *channel, struct exchange *exchange,
                         struct reply *reply) {
    if (exchange && (reply->data_size = evbuffer_get_length(exchange->content)))
        evbuffer_remove(exchange->content, reply->data = xmalloc(reply->data_size),
                        reply->data_size);
    else if (exchange)
        complain("%s sent nothing", url);
    channel_close(channel);
    return reply->data != NULL;
}

bool grpc_fetch(const char *url, const struct remote_options *options, enum kind kind,
                struct reply *reply) {
    int lookup = service_kind_number(lookup_kinds, LOOKUP_COUNT, kind);
    int recording = service_kind_number(recording_kinds, RECORDING_COUNT, kind);
    if (lookup < 0 && recording < 0)
        return complain("the gRPC service has no %s profile; it has cpu, heap, allocs, mutex, "
                        "block, threadcreate, threads and trace",
                        kind_table[kind].name);
    if (lookup >= 0 && options->duration_ns)
        return complain("the gRPC service gives %s only as it is now; leave out --seconds, and "
                        "compare two with --base",
                        kind_table[kind].name);
    struct channel *channel = channel_open(url, options);
    if (!channel)
        return false;
    Proto__LookupProfileInputType request = PROTO__LOOKUP_PROFILE_INPUT_TYPE__INIT;
    request.profiletype = lookup;
    int64_t duration_ns = options->duration_ns ? options->duration_ns : DEFAULT_RECORDING_NS;
    struct exchange *exchange = lookup >= 0 ? call_for_file(channel, "LookupProfile", &request.base)
                                            : record(channel, recording, duration_ns);
    return keep_content(url, channel, exchange, reply);
}

bool grpc_fetch_binary(const char *url, const struct remote_options *options, struct reply *reply) {
    struct channel *channel = channel_open(url, options);
    return channel && keep_content(url, channel, call_for_file(channel, "BinaryDump", NULL), reply);
}
