#include "cli/grpc/client.h"

#include "cli/complain.h"
#include "cli/grpc/channel.h"
#include "cli/grpc/info_text.h"
#include "cli/grpc/service.h"
#include "preload/control/command.h"

#include <stdlib.h>
#include <string.h>

enum { UNTOLD = -1, ONLY_READ = -1 };

struct order {
    struct command command;
    int variable; /* Of `set` and `get`. */
    int64_t rate;
};

/* These complain when they return false. */
typedef bool action(struct channel *channel, const struct order *order, struct reply *reply);

static const char *format_rate(const struct order *order, int64_t rate,
                               char text[QUANTITY_TEXT_SIZE]) {
    return quantity_format(order->command.setting->quantity, rate, text);
}

static const Proto__IntType *call_set(struct channel *channel, int variable, int64_t rate) {
    Proto__SetProfileInputType request = PROTO__SET_PROFILE_INPUT_TYPE__INIT;
    request.variable = variable;
    request.rate = rate;
    return channel_call(channel, "Set", &request.base);
}

static bool set(struct channel *channel, const struct order *order, struct reply *reply) {
    const Proto__IntType *previous = call_set(channel, order->variable, order->rate);
    if (!previous)
        return false;
    const char *name = order->command.setting->name;
    char value[QUANTITY_TEXT_SIZE], before[QUANTITY_TEXT_SIZE];
    reply_text(reply, "setting", name);
    reply_text(reply, "value", format_rate(order, order->rate, value));
    if (previous->value <= UNTOLD) {
        reply_say(reply, "%s is now %s (the server does not tell what it was)", name, value);
    } else {
        reply_text(reply, "previous", format_rate(order, previous->value, before));
        reply_say(reply, "%s is now %s (was %s)", name, value, before);
    }
    return true;
}

static bool get(struct channel *channel, const struct order *order, struct reply *reply) {
    const Proto__InfoType *info = NULL;
    const Proto__IntType *fraction = NULL;
    if (order->variable == PROTO__PROFILE_VARIABLE__MemProfileRate)
        info = channel_call(channel, "GetInfo", NULL);
    else
        fraction = call_set(channel, order->variable, ONLY_READ);
    if (!info && !fraction)
        return false;
    char value[QUANTITY_TEXT_SIZE];
    format_rate(order, info ? info->memprofilerate : fraction->value, value);
    reply_say(reply, "%s %s", order->command.setting->name, value);
    reply_text(reply, order->command.setting->name, value);
    return true;
}

static bool stop(struct channel *channel, const struct order *order, struct reply *reply) {
    Proto__NonLookupProfileType request = PROTO__NON_LOOKUP_PROFILE_TYPE__INIT;
    for (request.profile = 0; (int)request.profile < RECORDING_COUNT; request.profile++) {
        enum kind kind = recording_kinds[request.profile];
        if (!kinds_have(order->command.kinds, kind))
            continue;
        if (!channel_call(channel, "StopNonLookupProfile", &request.base))
            return false;
        reply_say(reply, "any %s recording has ended, and goes to whoever asked for it",
                  kind_table[kind].name);
    }
    return true;
}

static bool status(struct channel *channel, const struct order *order, struct reply *reply) {
    (void)channel, (void)order; /* A channel opens with a Ping. */
    reply_say(reply, "the service answers Ping");
    return true;
}

static bool info(struct channel *channel, const struct order *order, struct reply *reply) {
    const Proto__InfoType *answer = channel_call(channel, "GetInfo", NULL);
    if (answer)
        info_text_describe(answer, order->command.with_environment, reply);
    return answer != NULL;
}

static bool gc(struct channel *channel, const struct order *order, struct reply *reply) {
    (void)order;
    if (!channel_call(channel, "GC", NULL))
        return false;
    reply_say(reply, "gc is done or under way");
    return true;
}

static const struct {
    action *run;
    const char *usage, *help;
} actions[VERB_COUNT] = {
    [VERB_STOP] = {stop, "stop [cpu|trace]", "End the recordings that clients are waiting for"},
    [VERB_SET] = {set, "set SETTING VALUE", "heap_rate, cpu_hz, mutex_fraction or block_rate"},
    [VERB_GET] = {get, "get SETTING", "heap_rate or mutex_fraction"},
    [VERB_STATUS] = {status, "status", "Whether the service answers"},
    [VERB_INFO] = {info, "info [env]", "Process, user and memory figures"},
    [VERB_GC] = {gc, "gc", "Collect garbage, or return free memory to the system"},
};

void grpc_ctl_print_commands(FILE *out) {
    for (enum verb verb = 0; verb < VERB_COUNT; verb++)
        if (actions[verb].run)
            fprintf(out, "  %-36s %s\n", actions[verb].usage, actions[verb].help);
}

/* Here `stop` takes kinds, as the service has no windows to name. */
static bool parse_stop(const char *kinds_text, struct command *command, struct problem *problem) {
    const kind_set stoppable = 1u << KIND_CPU | 1u << KIND_TRACE;
    *command = (struct command){.verb = VERB_STOP, .kinds = stoppable};
    return !*kinds_text ||
           (kinds_parse(kinds_text, &command->kinds, problem) && !(command->kinds & ~stoppable)) ||
           refuse(problem, "the gRPC service has only `%s`", actions[VERB_STOP].usage);
}

static bool parse_setting(struct order *order, struct problem *problem) {
    const struct command *command = &order->command;
    order->variable = VARIABLE_COUNT;
    for (int number = 0; command->setting && number < VARIABLE_COUNT; number++)
        if (!strcmp(variable_table[number].setting, command->setting->name))
            order->variable = number;
    bool can_be_read = order->variable == PROTO__PROFILE_VARIABLE__MemProfileRate ||
                       order->variable == PROTO__PROFILE_VARIABLE__MutexProfileFraction;
    if (order->variable == VARIABLE_COUNT || (command->verb == VERB_GET && !can_be_read))
        return refuse(problem, "the gRPC service can %s only %s", verb_table[command->verb].name,
                      actions[command->verb].help);
    return variable_parse(&variable_table[order->variable], command->value, &order->rate,
                          problem) &&
           (order->rate <= INT32_MAX ||
            refuse(problem, "%.60s does not fit the gRPC service's 32 bits", command->value));
}

static bool parse(const char *line, struct order *order, struct problem *problem) {
    struct command *command = &order->command;
    size_t verb_length = strcspn(line, " ");
    if (verb_length == strlen("stop") && !strncasecmp(line, "stop", verb_length))
        return parse_stop(line + verb_length, command, problem);
    if (!command_parse(line, command, problem))
        return false;
    if (command->verb == VERB_NOTHING || command->verb == VERB_HELP)
        return refuse(problem, "prof ctl --help lists the commands of the gRPC service");
    if (!actions[command->verb].run)
        return refuse(problem,
                      "the gRPC service has no `%s`, as it writes no files; use `prof "
                      "fetch`",
                      verb_table[command->verb].name);
    if (command->pid)
        return refuse(problem, "the gRPC service takes no pid=");
    return (command->verb != VERB_SET && command->verb != VERB_GET) ||
           parse_setting(order, problem);
}

int grpc_ctl(const char *url, const struct remote_options *options, const char *line,
             struct reply *reply) {
    struct order order = {0};
    struct problem problem;
    if (!parse(line, &order, &problem)) {
        complain("%s", problem.text);
        return EXIT_USAGE;
    }
    struct channel *channel = channel_open(url, options);
    if (!channel)
        return EXIT_FAILURE;
    bool is_done = actions[order.command.verb].run(channel, &order, reply);
    channel_close(channel);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
