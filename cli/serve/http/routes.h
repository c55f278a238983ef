/* The paths under /debug/pprof/, and the first step of each. */
#pragma once

#include "cli/serve/http/exchange.h"

#define ROUTE_PREFIX "/debug/pprof/"

struct route {
    const char *name;
    exchange_step *handle;
    enum kind kind;   /* For those that give one profile. */
    bool needs_hosts; /* `status` is answered before the first step. */
    bool takes_post;
    const char *link_query, *description; /* For the index. No description: not listed. */
};

/* Ends with a row that has no name. */
extern const struct route route_table[];

exchange_step route_index, route_report, route_recording, route_trace, route_snapshot,
    route_cmdline, route_symbol;
