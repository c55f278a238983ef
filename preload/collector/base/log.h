/* libprof's messages to the user. log_say may be called on any thread. */
#pragma once

#include <sys/stat.h>

/* The collector's own stderr is the first host's. */
void log_open(void);

/* One line, in which users' text stays text. Dropped if the reader of a pipe has stopped reading.
 */
__attribute__((format(printf, 1, 2))) void log_say(const char *format, ...);

/* Whoever reads the pipe or terminal that the log goes to waits for the collector to close it.
 * Returns which it is; NULL if there is none, or not any more. */
const struct stat *log_awaited_stream(void);
void log_close(void);
