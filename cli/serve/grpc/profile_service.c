#include "cli/serve/grpc/profile_service.h"

#include "cli/grpc/service.h"
#include "cli/serve/grpc/info_message.h"
#include "proto/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static const Google__Protobuf__Empty empty = GOOGLE__PROTOBUF__EMPTY__INIT;

/* Takes over the line. */
static void command(struct rpc *rpc, char *line, call_callback *done) {
    rpc->call = call_command(rpc->list->server, line, done, rpc);
    free(line);
}

static void fetch(struct rpc *rpc, enum kind kind, int64_t duration_ns, call_callback *done) {
    rpc->call = call_fetch(rpc->list->server, kind, duration_ns, 0, done, rpc);
}

static void reply_number_to(struct rpc *rpc, int64_t number) {
    Proto__IntType answer = PROTO__INT_TYPE__INIT;
    answer.value = number < INT32_MAX ? number : INT32_MAX;
    rpc_reply(rpc, &answer.base);
}

static void ping(struct rpc *rpc, const void *request) {
    (void)request;
    Proto__StringType answer = PROTO__STRING_TYPE__INIT;
    answer.message = "pong";
    rpc_reply(rpc, &answer.base);
}

/* The service knows of one process: the host that the user named or, once that has gone, the
 * tree's first. Returns 0, having finished the rpc, if there is none. */
static pid_t choose_host(struct rpc *rpc, enum call_outcome outcome, const struct reply *status) {
    if (!rpc_call_is_done(rpc, outcome, status))
        return 0;
    pid_t chosen = 0;
    for (size_t host = 0; (host = reply_next_item(status, host, "hosts"));) {
        pid_t pid = (pid_t)reply_find_number(status, host, "pid");
        if (!chosen || pid == rpc->list->server->target.first_host)
            chosen = pid;
    }
    if (!chosen)
        rpc_finish(rpc, GRPC_UNAVAILABLE, "the program has ended");
    return chosen;
}

static void send_info(void *rpc, enum call_outcome outcome, struct reply *reply) {
    if (!rpc_call_is_done(rpc, outcome, reply))
        return;
    Proto__InfoType *info = info_message_create(reply);
    rpc_reply(rpc, &info->base);
    proto__info_type__free_unpacked(info, NULL);
}

static void ask_for_info(void *context, enum call_outcome outcome, struct reply *status) {
    struct rpc *rpc = context;
    pid_t pid = choose_host(rpc, outcome, status);
    const char *environment = rpc->list->server->exposes_environment ? "env" : "";
    if (pid)
        command(rpc, formatted("info %s pid=%d", environment, pid), send_info);
}

static void get_info(struct rpc *rpc, const void *request) {
    (void)request;
    command(rpc, xstrdup("status"), ask_for_info);
}

static void send_binary(void *context, enum call_outcome outcome, struct reply *status) {
    struct rpc *rpc = context;
    pid_t pid = choose_host(rpc, outcome, status);
    if (!pid)
        return;
    char *path = formatted("/proc/%d/exe", pid), *failure = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || evbuffer_add_file(rpc->file, fd, 0, -1))
        failure = formatted("cannot read %s: %s", path, strerror(errno));
    rpc_finish(rpc, failure ? GRPC_FAILED_PRECONDITION : GRPC_OK, failure);
    free(failure);
    free(path);
}

static void binary_dump(struct rpc *rpc, const void *request) {
    (void)request;
    command(rpc, xstrdup("status"), send_binary);
}

static void send_previous(void *context, enum call_outcome outcome, struct reply *reply) {
    struct rpc *rpc = context;
    if (!rpc_call_is_done(rpc, outcome, reply))
        return;
    const struct variable *variable =
        &variable_table[((Proto__SetProfileInputType *)rpc->request)->variable];
    const char *previous = reply_find(reply, 0, "previous");
    int64_t rate;
    struct problem problem;
    if (variable_parse(variable, *previous ? previous : reply_find(reply, 0, variable->setting),
                       &rate, &problem))
        reply_number_to(rpc, rate);
    else
        rpc_finish(rpc, GRPC_INTERNAL, problem.text);
}

/* As in Go, a rate beyond the possible is taken as the nearest that is. */
static void set_rate(struct rpc *rpc) {
    const Proto__SetProfileInputType *request = (Proto__SetProfileInputType *)rpc->request;
    const struct variable *variable = &variable_table[request->variable];
    struct problem unused;
    int64_t most = setting_find(variable->setting, &unused)->most;
    int rate = request->rate < 0 ? 0 : request->rate > most ? (int)most : request->rate;
    command(rpc, formatted("set %s %d%s", variable->setting, rate, variable->unit), send_previous);
}

static void set_rate_once_counting(void *rpc, enum call_outcome outcome, struct reply *reply) {
    if (rpc_call_is_done(rpc, outcome, reply))
        set_rate(rpc);
}

static void set(struct rpc *rpc, const void *message) {
    const Proto__SetProfileInputType *request = message;
    if ((unsigned)request->variable >= VARIABLE_COUNT) {
        reply_number_to(rpc, -1);
        return;
    }
    const struct variable *variable = &variable_table[request->variable];
    if (request->rate < 0 && variable->kind == KIND_MUTEX)
        command(rpc, formatted("get %s", variable->setting), send_previous);
    else if (request->rate > 0 && kind_table[variable->kind].counts_from_load)
        /* A kind counts from when it is first fetched, and that adds it to no window. */
        fetch(rpc, variable->kind, 0, set_rate_once_counting);
    else
        set_rate(rpc);
}

static void send_empty(void *rpc, enum call_outcome outcome, struct reply *reply) {
    if (rpc_call_is_done(rpc, outcome, reply))
        rpc_reply(rpc, &empty.base);
}

static void gc(struct rpc *rpc, const void *request) {
    (void)request;
    command(rpc, xstrdup("gc"), send_empty);
}

static void send_profile(void *context, enum call_outcome outcome, struct reply *reply) {
    struct rpc *rpc = context;
    if (!rpc_call_is_done(rpc, outcome, reply))
        return;
    if (reply->data)
        evbuffer_add(rpc->file, reply->data, reply->data_size);
    rpc_finish(rpc, reply->data ? GRPC_OK : GRPC_INTERNAL,
               reply->data ? NULL : call_failure(reply));
}

/* Here and below, bad requests get the statuses that grpc-profile's agent gives. */
static void lookup_profile(struct rpc *rpc, const void *message) {
    const Proto__LookupProfileInputType *request = message;
    if ((unsigned)request->profiletype < LOOKUP_COUNT)
        fetch(rpc, lookup_kinds[request->profiletype], 0, send_profile);
    else
        rpc_finish(rpc, GRPC_OK, NULL);
}

static bool is_recording_type(struct rpc *rpc, unsigned type) {
    if (type >= RECORDING_COUNT)
        rpc_finish(rpc, GRPC_UNKNOWN, "unknown profile type");
    return type < RECORDING_COUNT;
}

static void non_lookup_profile(struct rpc *rpc, const void *message) {
    const Proto__NonLookupProfileInputType *request = message;
    if (!is_recording_type(rpc, request->profiletype))
        return;
    if (!request->duration) {
        rpc_finish(rpc, GRPC_UNKNOWN, "the request has no Duration");
        return;
    }
    enum kind kind = recording_kinds[request->profiletype];
    int64_t duration_ns = service_time_ns(request->duration->seconds, request->duration->nanos);
    rpc->recording = 1u << kind;
    /* To the collector, no time at all means the user's own window so far. */
    fetch(rpc, kind, duration_ns > 0 ? duration_ns : 1, send_profile);
}

/* With a NULL link, those of all connections. Returns whether there were any. */
static bool end_recordings(const struct rpc_list *list, const struct link *link, enum kind kind) {
    bool is_any = false;
    for (struct rpc *rpc = list->first; rpc; rpc = rpc->next) {
        if (!kinds_have(rpc->recording, kind) || (link && rpc->link != link))
            continue;
        is_any = true;
        if (rpc->call)
            call_end_early(rpc->call);
    }
    return is_any;
}

/* Recordings overlap, and one client's Ctrl-C should not end another's. */
static void stop_non_lookup_profile(struct rpc *rpc, const void *message) {
    const Proto__NonLookupProfileType *request = message;
    if (!is_recording_type(rpc, request->profile))
        return;
    if (!end_recordings(rpc->list, rpc->link, recording_kinds[request->profile]))
        end_recordings(rpc->list, NULL, recording_kinds[request->profile]);
    rpc_reply(rpc, &empty.base);
}

#define METHOD(name, request_type, answer) \
    { "/proto.ProfileService/" name, &request_type##__descriptor, answer, false }

const struct method profile_service_methods[] = {
    METHOD("Ping", google__protobuf__empty, ping),
    METHOD("GetInfo", google__protobuf__empty, get_info),
    METHOD("BinaryDump", google__protobuf__empty, binary_dump),
    METHOD("Set", proto__set_profile_input_type, set),
    METHOD("GC", google__protobuf__empty, gc),
    METHOD("LookupProfile", proto__lookup_profile_input_type, lookup_profile),
    METHOD("NonLookupProfile", proto__non_lookup_profile_input_type, non_lookup_profile),
    METHOD("StopNonLookupProfile", proto__non_lookup_profile_type, stop_non_lookup_profile),
    {0},
};
