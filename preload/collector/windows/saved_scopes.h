/* Scopes that get files of their own. Each is a window on one host that takes only its samples. */
#pragma once

#include "preload/collector/hosts/host.h"

enum { MOST_SAVED_AT_ONCE = 64, MOST_UNWRITTEN_SAVES = 256 };

/* Starts recording what the scope will need. Past the limits it is not saved, with a message. */
void saved_scopes_prepare(struct host *host, const struct span_record *record);

/* Lets the host's threads go on once all that they have asked for is ready. */
void saved_scopes_tend(void);

/* Returns the scope's number, or 0 if it is not saved. `outer` is that of the one around it. */
uint32_t saved_scopes_begin(struct host *host, uint64_t scope, uint32_t outer);

/* Writes its files; with a `scope` of 0, those of all that the host has open. */
void saved_scopes_end(struct host *host, uint64_t scope);

bool saved_scopes_need(enum source source);
