/* A wait is recorded when it ends. These are the ones that have not, as a window closes. */
#pragma once

#include "preload/collector/hosts/host.h"

/* Adds their time so far to the tally. They are counted in the window in which they end. */
void open_waits_add(struct host *host, struct tally *tally);
