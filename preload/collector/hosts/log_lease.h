/* Whoever reads a host's stderr, as `$(...)` does, waits until every writer has closed it. So the
 * collector keeps a pipe or a terminal only for as long as some host does. */
#pragma once

#include <stdbool.h>

void log_lease_tend(bool is_thorough);
