/* Gives a sample the scopes of the wanted functions that are on its stack, where their calls were
 * not timed. Such a scope has a name but no id. */
#pragma once

#include "preload/collector/hosts/host.h"

/* The key has its stack, and the marks that its thread was known to have. */
void stack_scopes_add(struct host *host, struct sample_key *key);
