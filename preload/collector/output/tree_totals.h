/* What a whole tree has counted since load, its ended hosts included. Hosts hand over only what is
 * new, and a ledger (ledger.h) adds it up under the names that it has then. So no later change, of
 * a name or a setting, can take anything from a sample. */
#pragma once

#include "preload/collector/output/writer.h"

bool tree_totals_cover(enum kind kind);

/* Puts what is new in every host into a fetch of one such kind, which must be submitted next. */
void tree_totals_gather(struct batch *fetch);

/* Takes the rest of its counts, and clears its live heap. */
void tree_totals_end_host(struct host *host);

/* On the writer's thread. Takes over `news`, the batch's snapshots as pprof. For a fetch, puts the
 * totals in its reply. */
void tree_totals_enter(struct batch *batch, uint8_t *news, size_t size);
