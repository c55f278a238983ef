/* One line on a terminal's standard error that says what is taking long. Quick work shows none. */
#pragma once

#include <stdint.h>

/* Such as "reading" and a path. The clock runs from the first step since progress_end. */
void progress_step(const char *doing, const char *subject);

/* The same, with a bar that fills in `duration_ns`; none if that is 0. */
void progress_timed_step(const char *doing, const char *subject, int64_t duration_ns);

/* Wipes the line. Call it before anything else is printed. */
void progress_end(void);
