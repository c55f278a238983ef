/* Runs another program, such as objdump or dot, with files for its input and output. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* A file without a name, for a tool to read or write. Failure ends the process. */
FILE *tool_scratch_file(void);

/* `input` is read from its start, and may be NULL; `output` is left at its start. If the program is
 * missing or fails, complains, naming the Debian `package` that has it, and returns false. */
bool tool_run(const char *const *command, const char *package, FILE *input, FILE *output);
