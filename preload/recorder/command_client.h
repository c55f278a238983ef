/* Gives the collector a command from inside a host, as prof does from outside: the socket lets the
 * collector see who asks, which shared memory would not. May be called anywhere but in a signal
 * handler; never allocates, and leaves errno alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether it was carried out. `reply` gets the lines for people, cut to fit; it may be NULL. */
bool command_client_run(const char *line, char *reply, size_t size);
