/* Whether LD_PRELOAD will work on a program. */
#pragma once

/* `command` is looked up as execvp would. Returns why it cannot be profiled; NULL if it can, or if
 * that cannot be told. */
const char *preload_obstacle(const char *command);
