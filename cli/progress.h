/* One line on a terminal's standard error that says what is taking long. Quick work shows none. */
#pragma once

/* Such as "reading" and a path. The clock runs from the first step since progress_end. */
void progress_step(const char *doing, const char *subject);

/* Wipes the line. Call it before anything else is printed. */
void progress_end(void);
