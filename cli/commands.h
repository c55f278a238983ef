/* prof's commands. arguments[0] is the command's name. Each returns the exit status. */
#pragma once

#include <stdbool.h>
#include <string.h>

int run_main(int count, char **arguments);
int top_main(int count, char **arguments);
int page_main(int count, char **arguments);
int list_main(int count, char **arguments);
int disasm_main(int count, char **arguments);
int spans_main(int count, char **arguments);
int graph_main(int count, char **arguments);
int merge_main(int count, char **arguments);
int export_main(int count, char **arguments);
int push_main(int count, char **arguments);
int ps_main(int count, char **arguments);
int ctl_main(int count, char **arguments);
int fetch_main(int count, char **arguments);
int serve_main(int count, char **arguments);
int doctor_main(int count, char **arguments);

static inline bool asks_for_help(const char *argument) {
    return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}
