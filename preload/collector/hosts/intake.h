/* Reads a host's ring and counts what is in it. Nothing in the ring is trusted. */
#pragma once

#include "preload/collector/hosts/host.h"

/* `is_final`: the host will not finish any record that it has begun. Returns false if it stopped
 * at such a record. */
bool intake_drain(struct host *host, bool is_final);

/* One record, of any content. */
void intake_record(struct host *host, struct ring_record *record);
