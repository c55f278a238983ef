#include "preload/collector/commands/status.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/commands/fifo.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/windows/windows.h"

#include <stdlib.h>
#include <unistd.h>

static void describe_sampling(struct reply *reply) {
    struct problem unused;
    char cpu_hz[SETTING_TEXT_SIZE];
    setting_format(setting_find("cpu_hz", &unused), &run.settings, cpu_hz);
    long long achieved_hz = sampling_plan_achieved_hz(), lost = (long long)hosts_lost_records;
    reply_say(reply, "cpu timer: %s; cpu_hz: %s; achieved: %lld Hz; samples lost: %lld",
              sampling_plan_timer(), cpu_hz, achieved_hz, lost);
    char *shortfall = sampling_plan_shortfall();
    if (shortfall)
        reply_say(reply, "%s", shortfall);
    free(shortfall);
    reply_text(reply, "cpu_timer", sampling_plan_timer());
    reply_text(reply, "cpu_hz", cpu_hz);
    reply_number(reply, "achieved_hz", achieved_hz);
    reply_number(reply, "samples_lost", lost);
}

static void describe_window(struct reply *reply, const struct window *window) {
    char kinds[KINDS_TEXT_SIZE], closes[64] = "";
    const char *name = window->fetch ? "(fetch)" : window->file_name;
    int64_t open_ns = now_ns() - window->opened_ns;
    if (window->closes_ns != NEVER)
        snprintf(closes, sizeof closes, ", closes in %.1f s",
                 (double)(window->closes_ns - now_ns()) / SECOND_NS);
    reply_say(reply, "window %s: %s, open for %.1f s%s", name, kinds_format(window->kinds, kinds),
              (double)open_ns / SECOND_NS, closes);
    reply_item(reply, "windows");
    reply_text(reply, "name", name);
    reply_text(reply, "kinds", kinds);
    reply_number(reply, "open_ns", open_ns);
    reply_number(reply, "is_named", *window->name || window->fetch);
}

static bool first_is_written(void) {
    FOR_EACH_HOST(host)
        if (host->is_first && (host->stage != HOST_FINISHED || host->unwritten_batches))
            return false;
    return true;
}

void status_describe(struct reply *reply) {
    reply_number(reply, "collector_pid", getpid());
    reply_number(reply, "first_pid", run.address.first_pid);
    reply_number(reply, "first_is_written", first_is_written());
    reply_text(reply, "fifo", fifo_path());
    reply_say(reply, "fifo: %s", *fifo_path() ? fifo_path() : "none");
    describe_sampling(reply);
    if (!windows)
        reply_say(reply, "no window is open");
    for (const struct window *window = windows; window; window = window->next)
        describe_window(reply, window);
    FOR_EACH_HOST(host) {
        if (host->stage != HOST_RUNNING)
            continue;
        reply_say(reply, "host %d%s: %s", host->pid,
                  host_is_profiled(host) ? "" : " (left out by `only`)", host->image->command_line);
        reply_item(reply, "hosts");
        reply_number(reply, "pid", host->pid);
        reply_text(reply, "program", host->image->program);
        reply_text(reply, "command", host->image->command_line);
    }
}
