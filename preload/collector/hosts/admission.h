/* The socket on which executed images hand in their channels. */
#pragma once

#include <stdbool.h>

void admission_start(int listening_fd);

/* Admits whoever is waiting. */
void admission_tend(void);

/* Whether an image has connected but not spoken yet. */
bool admission_is_busy(void);

/* From now on an image that tries to join is refused, and begins a tree of its own. */
void admission_stop(void);
