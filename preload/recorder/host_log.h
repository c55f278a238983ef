/* The few messages that a host must give itself, because there is no collector to give them.
 * For start-up and exit; allocates nothing and takes no lock. */
#pragma once

/* `destination` is the `log` setting, and must last. */
void host_log_open(const char *destination);

__attribute__((format(printf, 1, 2))) void host_log(const char *format, ...);
