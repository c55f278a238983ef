/* The control FIFO: reads lines from it, and keeps it in place while the tree lives. */
#pragma once

#include <stdbool.h>

/* `obey` is as a line_reader's `deliver`. Runs the commands of a file that it replaces. */
void fifo_start(void (*obey)(void *unused, const char *line, const char *refusal));

/* Removes the FIFO when the tree has ended, and puts it back if a late descendant arrives.
 * `is_thorough`: also if someone has deleted it. */
void fifo_tend(bool tree_is_alive, bool is_thorough);

/* Whether fifo_tend should be called often just now. */
bool fifo_is_expecting(void);

/* "" if there is none. */
const char *fifo_path(void);
