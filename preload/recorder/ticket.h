/* Waits until the collector has acted on all that this process has recorded.
 * May be called anywhere, signal handlers included. Leaves errno alone. */
#pragma once

#include "preload/channel/layout.h"

/* After one wait has run out, nobody waits again until the collector has served a ticket. */
void ticket_await(struct slot *slot, uint64_t patience_ns);
