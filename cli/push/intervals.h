/* Records a target interval by interval. Each kind is a series of named fetches: the collector
 * closes one as it opens the next, so nothing falls between them, and no user's window is touched.
 */
#pragma once

#include "cli/collectors.h"
#include "cli/push/outbox.h"
#include "cli/push/series.h"

struct intervals {
    struct target target;
    kind_set kinds;
    int64_t length_ns;
    struct series *series;
    struct outbox *outbox;
    int stop_fd; /* Readable once the user wants to stop. */
};

/* Returns when the target has ended or the user wants to stop, with the last part in the outbox.
 * Complains and returns false if the collector refuses, or fails. */
bool intervals_record(const struct intervals *intervals);
