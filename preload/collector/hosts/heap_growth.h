/* The dumps that the heap_growth setting asks for. */
#pragma once

#include "preload/collector/hosts/host.h"

/* After an allocation, so that the dump shows the heap as it was just then. */
void heap_growth_check(struct host *host);
