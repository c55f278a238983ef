#include "preload/collector/commands/commands.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/commands/inquiries.h"
#include "preload/collector/commands/status.h"
#include "preload/collector/functions/wanted_functions.h"
#include "preload/collector/hosts/admission.h"
#include "preload/collector/hosts/requests.h"
#include "preload/collector/hosts/roster.h"
#include "preload/collector/output/tree_totals.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/sampling/thread_dump.h"
#include "preload/collector/windows/schedule.h"
#include "preload/control/command.h"

#include <string.h>

/* Each returns true if it has answered, or has arranged for a later answer. */
typedef bool command_function(const struct command *command, struct caller *caller,
                              struct reply *reply);

static void catch_up(void) {
    admission_tend();
    roster_catch_up();
}

static bool has_room_for_window(struct reply *reply) {
    if (windows_count() >= MOST_WINDOWS)
        reply_fail(reply, "%d windows are open, which is the most there can be", MOST_WINDOWS);
    return !reply->failed;
}

static bool start(const struct command *command, struct caller *caller, struct reply *reply) {
    (void)caller;
    if (!window_find(command->name) && !has_room_for_window(reply))
        return false;
    const struct window *window =
        schedule_open(command->name, command->kinds, command->duration_ns);
    char names[KINDS_TEXT_SIZE], time[QUANTITY_TEXT_SIZE];
    reply_say(reply, "window %s is recording %s%s%s", window->file_name,
              kinds_format(window->kinds, names), command->duration_ns ? " for " : "",
              command->duration_ns
                  ? quantity_format(QUANTITY_NANOSECONDS, command->duration_ns, time)
                  : "");
    reply_text(reply, "window", window->file_name);
    return false;
}

static bool stop(const struct command *command, struct caller *caller, struct reply *reply) {
    struct window *window = window_find(command->name);
    if (window)
        window_close(window, caller);
    else if (*command->name)
        reply_fail(reply, "no window named %s is open; `status` lists the open ones",
                   command->name);
    else if (windows)
        reply_fail(reply, "no unnamed window is open; `status` lists the names for `stop name=`");
    else
        reply_fail(reply, "no window is open; `start` opens one");
    return window != NULL;
}

static kind_set without_window(kind_set kinds) {
    return kinds_counting(kinds) | (kinds & 1u << KIND_THREADS);
}

/* Kinds that need a window come from the unnamed one, the others from the totals. */
static void add_so_far(struct batch *batch, pid_t only_pid) {
    kind_set windowless = without_window(batch->kinds);
    const struct window *window = window_find("");
    sampling_plan_start_counting(windowless);
    if (kinds_have(batch->kinds, KIND_THREADS))
        thread_dump_gather(only_pid);
    FOR_EACH_HOST(host) {
        if (!host_is_profiled(host) || (only_pid && host->pid != only_pid))
            continue;
        const struct tally *tally = window ? window_tally(window, host) : NULL;
        if (tally && batch->kinds & ~windowless)
            batch_add_host(batch, host, tally, batch->kinds & ~windowless);
        batch_add_host(batch, host, host->totals, windowless);
    }
}

static kind_set available_now(kind_set kinds) {
    const struct window *window = window_find("");
    return without_window(kinds) | (window ? (window->kinds | 1u << KIND_SPANS) & kinds : 0);
}

static void refuse_unavailable(struct reply *reply, kind_set kinds) {
    char names[KINDS_TEXT_SIZE];
    kinds_format(kinds, names);
    reply_fail(reply,
               "%s is recorded only in a window, and the unnamed one is not recording it; "
               "use `start %s`",
               names, names);
}

static bool dump(const struct command *command, struct caller *caller, struct reply *reply) {
    const struct window *window = window_find("");
    kind_set asked =
        command->kinds ? command->kinds
                       : run.settings.profiles | 1u << KIND_THREADS | (window ? window->kinds : 0);
    kind_set kinds = available_now(asked);
    if (!kinds) {
        refuse_unavailable(reply, asked);
        return false;
    }
    struct batch *batch = batch_create_dump(command->name, kinds);
    char names[KINDS_TEXT_SIZE];
    if (command->kinds & ~kinds)
        reply_say(&batch->reply, "%s is left out: the unnamed window is not recording it",
                  kinds_format(command->kinds & ~kinds, names));
    batch->caller = caller;
    add_so_far(batch, 0);
    writer_submit(batch);
    return true;
}

static bool has_host(int64_t pid) {
    FOR_EACH_HOST(host)
        if (host_is_picked(host, pid))
            return true;
    return false;
}

/* A named fetch takes over from the open one of its name, so a series of them has no gap. */
static void end_predecessor(const struct command *command) {
    struct window *window = windows;
    while (window && (!window_is_of_series(window) || strcmp(window->name, command->name) != 0))
        window = window->next;
    if (window)
        window_close(window, NULL);
}

static bool fetch(const struct command *command, struct caller *caller, struct reply *reply) {
    if (!caller->takes_profiles)
        reply_fail(reply, "fetch is for `prof fetch`; here, use `dump` or `start TIME`");
    else if (__builtin_popcount(command->kinds) != 1)
        reply_fail(reply, "fetch takes exactly one kind");
    else if (!has_host(command->pid))
        reply_fail(reply, "that process is not being profiled");
    else if (!command->duration_ns && !available_now(command->kinds))
        refuse_unavailable(reply, command->kinds);
    else
        end_predecessor(command);
    if (reply->failed || (command->duration_ns && !has_room_for_window(reply)))
        return false;

    struct batch *batch = batch_create("", 0, command->kinds);
    batch->is_fetch = true;
    batch->caller = caller;
    if (command->duration_ns) {
        window_open(command->name, command->kinds, now_ns() + command->duration_ns, batch,
                    (pid_t)command->pid);
        if (kinds_need(command->kinds, SOURCE_CPU) && !*command->name)
            sampling_plan_begin_burst();
    } else if (!command->pid && tree_totals_cover(__builtin_ctz(command->kinds))) {
        sampling_plan_start_counting(command->kinds);
        tree_totals_gather(batch);
        writer_submit(batch);
    } else {
        add_so_far(batch, (pid_t)command->pid);
        writer_submit(batch);
    }
    return true;
}

static bool set(const struct command *command, struct caller *caller, struct reply *reply) {
    (void)caller;
    const struct setting *setting = command->setting;
    char previous[SETTING_TEXT_SIZE], value[SETTING_TEXT_SIZE];
    setting_format(setting, &run.settings, previous);
    struct problem problem;
    if (setting->fixed_at_load)
        reply_fail(reply, "%s is fixed at load; set %s before the program starts", setting->name,
                   setting_variable(setting, value));
    else if (!setting_assign(setting, &run.settings, command->value, &problem))
        reply_fail(reply, "set %s %.60s: %s (it stays %s)", setting->name, command->value,
                   problem.text, previous);
    if (reply->failed)
        return false;
    if (setting->type == SETTING_FUNCTIONS)
        wanted_functions_load(true);
    requests_follow_setting();
    sampling_plan_start_counting(run.settings.profiles);
    if (!run.settings.cpu_hz)
        windows_forget_cpu_clocks();
    setting_format(setting, &run.settings, value);
    reply_say(reply, "%s is now %s (was %s)", setting->name, value, previous);
    reply_text(reply, "setting", setting->name);
    reply_text(reply, "value", value);
    reply_text(reply, "previous", previous);
    return false;
}

static bool get(const struct command *command, struct caller *caller, struct reply *reply) {
    (void)caller;
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        if (command->setting && setting != command->setting)
            continue;
        char value[SETTING_TEXT_SIZE];
        setting_format(setting, &run.settings, value);
        reply_say(reply, "%s %s", setting->name, *value ? value : "(default)");
        reply_text(reply, setting->name, value);
    }
    return false;
}

static bool status(const struct command *command, struct caller *caller, struct reply *reply) {
    (void)command, (void)caller;
    status_describe(reply);
    return false;
}

static bool inquire(const struct command *command, struct caller *caller, struct reply *reply) {
    if (has_host(command->pid))
        inquiries_begin(command, caller);
    else
        reply_fail(reply, "that process is not being profiled");
    return !reply->failed;
}

static bool help(const struct command *command, struct caller *caller, struct reply *reply) {
    (void)command, (void)caller;
    for (const struct verb_info *verb = verb_table; verb < verb_table + VERB_COUNT; verb++)
        if (!verb->needs_socket)
            reply_say(reply, "%-36s %s", verb->usage, verb->help);
    return false;
}

void commands_run(struct caller *caller, const char *line, const char *refusal) {
    static command_function *const functions[VERB_COUNT] = {
        [VERB_START] = start,  [VERB_STOP] = stop,     [VERB_DUMP] = dump, [VERB_SET] = set,
        [VERB_GET] = get,      [VERB_STATUS] = status, [VERB_HELP] = help, [VERB_FETCH] = fetch,
        [VERB_INFO] = inquire, [VERB_GC] = inquire,
    };
    struct reply reply = {0};
    struct command command;
    struct problem problem;
    if (refusal || !command_parse(line, &command, &problem)) {
        reply_fail(&reply, "%s", refusal ? refusal : problem.text);
    } else if (command.verb != VERB_NOTHING) {
        catch_up();
        bool is_answered = functions[command.verb](&command, caller, &reply);
        sampling_plan_apply();
        if (is_answered)
            return;
    }
    caller_answer(caller, &reply);
}

void commands_end_fetches(const struct caller *caller) {
    if (caller)
        catch_up();
    for (struct window *window = windows, *next; window; window = next) {
        next = window->next;
        if (window->fetch &&
            (caller ? window->fetch->caller == caller : !has_host(window->only_pid)))
            window_close(window, NULL);
    }
}

void commands_run_schedule(void) {
    if (schedule_next_ns() <= now_ns()) {
        catch_up();
        schedule_run();
    }
    sampling_plan_apply();
}
