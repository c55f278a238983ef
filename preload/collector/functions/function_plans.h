/* Decides how each host sees calls of the wanted functions, by GOT slots, by breakpoints or only in
 * stacks, and keeps its threads' breakpoints in step. */
#pragma once

#include "preload/channel/records.h"
#include "preload/symbols/range_index.h"

#include <stdbool.h>

struct host;

/* Both start zeroed. */
struct host_functions {
    uint64_t space_version; /* What the plan was made from. */
    uint32_t revision;
    int breakpoints_error;
    bool slots_are_refused, had_obstacle;
    bool has_started; /* So it has reported all the modules that it started with. */

    uint64_t entries[MOST_BREAKPOINTS];
    size_t entry_count;
    bool times_returns, threads_are_behind;
    struct range_index scopes; /* Of places. A range's value is the wanted function's id. */
};

struct thread_breakpoints {
    int signal, sent_signal; /* 0 is SIGURG. */
    uint64_t return_addresses[MOST_BREAKPOINTS], sent[MOST_BREAKPOINTS];
};

/* Makes the host's plan again if it is out of date. False while binaries are being searched. */
bool function_plans_update(struct host *host);

/* Whether the plan and the breakpoints are in place, and all perf events that were asked for. */
bool function_plans_are_settled(struct host *host);

void function_plans_tend(void);

void function_plans_meet_thread(struct host *host);

/* For the records of these names. */
void function_plans_take_request(struct host *host, const struct breakpoints_record *record);
void function_plans_take_slots_refused(struct host *host);
