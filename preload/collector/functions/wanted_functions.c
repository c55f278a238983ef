#include "preload/collector/functions/wanted_functions.h"

#include "preload/channel/function_plan.h"
#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/functions/function_finder.h"
#include "preload/collector/hosts/roster.h"
#include "preload/collector/hosts/spans.h"
#include "preload/collector/windows/windows.h"
#include "proto/format.h"

#include <stdlib.h>

/* The first host may be a launcher, or may be about to load the library. */
#define LOAD_PATIENCE_NS (2 * SECOND_NS)

_Static_assert((int)MOST_WANTED_FUNCTIONS <= FUNCTION_ID_STEP, "each has a remainder of its own");

struct wanted_functions wanted_functions;

static int64_t missing_after_ns;

static const char *setting_of(const struct wanted_function *function) {
    return function->begins_frame ? "frame" : "scope";
}

static void add_all(const char *text, bool begins_frame, bool is_by_command) {
    struct function_list list;
    struct problem unused;
    function_list_parse(text, begins_frame ? 1 : MOST_LISTED_FUNCTIONS, &list, &unused);
    for (size_t i = 0; i < list.count; i++) {
        size_t index = wanted_functions.count++;
        struct wanted_function *function = &wanted_functions.list[index];
        *function = (struct wanted_function){
            .id = (wanted_functions.revision + 1) * FUNCTION_ID_STEP + index,
            .begins_frame = begins_frame,
            .awaits_announcement = is_by_command};
        snprintf(function->name, sizeof function->name, "%s", list.names[i]);
    }
}

void wanted_functions_load(bool is_by_command) {
    wanted_functions.count = 0;
    add_all(run.settings.frame, true, is_by_command);
    add_all(run.settings.scope, false, is_by_command);
    wanted_functions.revision += wanted_functions.count || wanted_functions.revision;
    missing_after_ns = now_ns() + (is_by_command ? 0 : LOAD_PATIENCE_NS);
    function_finder_forget();
    if (wanted_functions.count)
        windows_expect_spans();
}

void wanted_function_report_untimed(struct wanted_function *function, const char *reason, ...) {
    if (function->is_reported_untimed)
        return;
    function->is_reported_untimed = true;
    function->awaits_announcement = false;
    va_list arguments;
    va_start(arguments, reason);
    char *text = vformatted(reason, arguments);
    va_end(arguments);
    log_say("%s %s: %s, so %s", setting_of(function), function->name, text,
            function->begins_frame
                ? "calls that pass no usable GOT slot begin no frame; an imported function that is "
                  "called once a frame needs no breakpoint"
                : "its calls are not timed; samples get the label from their stacks");
    free(text);
}

void wanted_function_is_called_too_often(uint64_t id) {
    size_t index = id % FUNCTION_ID_STEP;
    struct wanted_function *function =
        index < wanted_functions.count ? &wanted_functions.list[index] : NULL;
    if (!function || function->id != id || function->is_called_too_often)
        return;
    function->is_called_too_often = true;
    wanted_functions.revision++;
    wanted_function_report_untimed(
        function, "it is called too often for breakpoints to cost under %d%%",
        function->begins_frame ? FRAME_OVERHEAD_PERCENT : SCOPE_OVERHEAD_PERCENT);
}

static void report_missing(struct wanted_function *function, const struct near_names *near) {
    char names[MOST_NEAR_NAMES * (NEAR_NAME_SIZE + sizeof "; nearest: ")] = "";
    for (size_t i = 0, length = 0; i < near->count; i++)
        length += snprintf(names + length, sizeof names - length, "%s%s",
                           i ? ", " : "; nearest: ", near->names[i].text);
    log_say("%s %s: no process has such a function so far (it may be inlined, or stripped and "
            "named LIBRARY+0xSTART)%s",
            setting_of(function), function->name, names);
    function->is_reported_missing = function->awaits_announcement = true;
}

static bool is_unreported(const struct wanted_function *function) {
    return !function->is_found && !function->is_reported_missing;
}

/* libc has epoll_wait, for one, even in a program that calls epoll_pwait. */
static bool has_begun_no_frame(const struct wanted_function *function) {
    return function->begins_frame && function->is_found && !function->is_reported_untimed &&
           !function->is_reported_uncalled && !spans_last_frame_ns() && !roster_is_alive();
}

void wanted_functions_report(void) {
    bool is_due = roster_has_had_hosts() && (now_ns() >= missing_after_ns || !roster_is_alive());
    for (size_t i = 0; i < wanted_functions.count; i++) {
        struct wanted_function *function = &wanted_functions.list[i];
        const struct near_names *near =
            is_due && is_unreported(function) ? function_finder_near_names(i) : NULL;
        if (near)
            report_missing(function, near);
        if (function->is_found && function->awaits_announcement) {
            log_say("%s %s: found, and watched from now on", setting_of(function), function->name);
            function->awaits_announcement = false;
        }
        if (has_begun_no_frame(function)) {
            log_say("frame %s: it was found, but no call of it was seen", function->name);
            function->is_reported_uncalled = true;
        }
    }
}

bool wanted_functions_owe_report(void) {
    for (size_t i = 0; i < wanted_functions.count; i++)
        if (is_unreported(&wanted_functions.list[i]) ||
            has_begun_no_frame(&wanted_functions.list[i]))
            return roster_has_had_hosts() && !roster_is_alive();
    return false;
}
