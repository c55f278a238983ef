/* The names of the code in running processes, from /proc and the files that they have mapped.
 * A file that several have mapped is read once. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct live_code *live_code_create(void);
void live_code_destroy(struct live_code *code);

/* A process that cannot be read has no code. */
void live_code_switch_to(struct live_code *code, pid_t pid);

/* `address` is a run-time one or, as profiles have for the executable, the one that it was linked
 * at. NULL if no file's code is there. The name lasts until `code` is destroyed. */
const char *live_code_name(struct live_code *code, uint64_t address);
