/* What the user sees, and can do, while prof waits for a recording. */
#pragma once

#include "preload/control/kinds.h"
#include "preload/control/quantity.h"

#define DEFAULT_RECORDING_NS (30 * SECOND_NS)

/* Announces it and shows its progress. The first SIGINT or SIGTERM goes to `end_early`. */
void recording_begin(enum kind kind, int64_t duration_ns, void (*end_early)(int number));
void recording_end(void);
