/* What `info` and `gc` say of one host's allocator. Both add to the reply's current item. */
#pragma once

#include "preload/collector/commands/errand_requests.h"
#include "preload/control/reply.h"

void allocator_report_figures(const struct errand_request *request, struct reply *reply);
void allocator_report_purge(const struct errand_request *request, struct reply *reply);
