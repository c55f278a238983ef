/* Waits until the collector has acted on all that this process has recorded.
 * May be called anywhere, signal handlers included. Leaves errno alone. */
#pragma once

#include "preload/channel/layout.h"

/* False if the wait runs out. After that no process of the channel waits until the collector has
 * served a ticket. */
bool ticket_await(struct slot *slot, uint64_t patience_ns);
