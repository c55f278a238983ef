#include "preload/collector/windows/schedule.h"

#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/requests.h"
#include "preload/collector/sampling/sampling_plan.h"

static int64_t first_opens_ns = NEVER;
static int64_t interval_began_ns;
static uint64_t last_interval;
static bool has_opened_unnamed;

struct window *schedule_open(const char *name, kind_set kinds, int64_t duration_ns) {
    struct window *window = window_find(name);
    if (window)
        window_close(window, &log_caller);
    if (!*name && !has_opened_unnamed && !duration_ns)
        duration_ns = run.settings.duration_ns;
    window = window_open(name, kinds, duration_ns ? now_ns() + duration_ns : NEVER, NULL, 0);
    if (!*name) {
        has_opened_unnamed = true;
        first_opens_ns = NEVER;
        interval_began_ns = window->opened_ns;
        window->interval = run.settings.interval_ns ? ++last_interval : 0;
    }
    if (kinds_need(window->kinds, SOURCE_CPU))
        sampling_plan_begin_burst();
    return window;
}

void schedule_begin(void) {
    requests_follow_setting();
    sampling_plan_start_counting(run.settings.profiles);
    if (run.settings.start_ns == START_NOW)
        schedule_open("", 0, 0);
    else if (run.settings.start_ns != START_MANUAL)
        first_opens_ns = now_ns() + run.settings.start_ns;
}

/* An interval that would end just before the window does is stretched to it instead. One is
 * also stretched while the writer is behind: a backlog takes memory and delays the host's exit. */
static int64_t interval_ends_ns(void) {
    if (writer_is_behind())
        return NEVER;
    const struct window *window = window_find("");
    int64_t interval_ns = run.settings.interval_ns, ends_ns = interval_began_ns + interval_ns;
    return window && interval_ns && ends_ns < window->closes_ns - interval_ns / 100 ? ends_ns
                                                                                    : NEVER;
}

int64_t schedule_next_ns(void) {
    int64_t next_ns = earlier(first_opens_ns, interval_ends_ns());
    for (const struct window *window = windows; window; window = window->next)
        next_ns = earlier(next_ns, window->closes_ns);
    return next_ns;
}

/* Only the first is announced: a line every interval would bury the host's own messages. */
static void begin_next_interval(void) {
    static bool is_announced;
    struct window *window = window_find("");
    kind_set kinds = window->kinds;
    bool has_usual_kinds = window->has_usual_kinds;
    int64_t closes_ns = window->closes_ns, due_ns = interval_ends_ns();
    if (!window->interval)
        window->interval = ++last_interval;
    window_close(window, is_announced ? NULL : &log_caller);
    is_announced = true;
    window = window_open("", kinds, closes_ns, NULL, 0);
    window->has_usual_kinds = has_usual_kinds;
    window->interval = ++last_interval;
    bool is_behind = window->opened_ns - due_ns > run.settings.interval_ns / 2;
    interval_began_ns = is_behind ? window->opened_ns : due_ns;
}

void schedule_run(void) {
    int64_t time_ns = now_ns();
    for (struct window *window = windows, *next; window; window = next) {
        next = window->next;
        if (window->closes_ns <= time_ns)
            window_close(window, &log_caller);
    }
    if (interval_ends_ns() <= time_ns)
        begin_next_interval();
    if (first_opens_ns <= time_ns)
        schedule_open("", 0, 0);
}
