#include "cli/pager.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *pager;

static void wait_for_pager(void) {
    fflush(stdout);
    close(STDOUT_FILENO);
    pclose(pager);
}

void pager_start(void) {
    const char *command = getenv("PAGER"), *terminal = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || (command && !*command) || !terminal || !strcmp(terminal, "dumb"))
        return;
    /* Leave if it fits on one screen, show colours, and keep the text on the screen afterwards. */
    setenv("LESS", "FRX", 0);
    fflush(stdout);
    pager = popen(command ? command : "command -v less >/dev/null && exec less; exec cat", "we");
    if (!pager)
        return;
    dup2(fileno(pager), STDOUT_FILENO);
    /* Ctrl-C is the pager's: leaving before it would hand the shell a terminal still in use. */
    signal(SIGINT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    atexit(wait_for_pager);
}
