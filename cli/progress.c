#include "cli/progress.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { DELAY_US = 700000, TICK_US = 200000, LONGEST_LINE = 70 };

static const char wipe[] = "\r\33[K";

/* The handler reads `line` only while `length` is not 0. */
static char line[LONGEST_LINE + 1];
static volatile sig_atomic_t length, is_shown;
static bool is_running;

static void say(const char *bytes, size_t size) {
    is_shown |= write(STDERR_FILENO, bytes, size) > 0;
}

static void show(int signal) {
    static unsigned turn;
    (void)signal;
    int saved_errno = errno;
    if (length) {
        say(wipe, strlen(wipe));
        say(line, length);
        say(&"-\\|/"[turn++ % 4], 1);
    }
    errno = saved_errno;
}

void progress_step(const char *doing, const char *subject) {
    if (!isatty(STDERR_FILENO))
        return;
    length = 0;
    snprintf(line, sizeof line, "prof: %s %.44s ", doing, lbasename(subject));
    for (char *character = line; *character; character++)
        if (*character < ' ' || *character > '~')
            *character = '?';
    length = (int)strlen(line);
    if (is_running)
        return;
    is_running = true;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = show, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, DELAY_US}}, NULL);
}

void progress_end(void) {
    if (!is_running)
        return;
    length = 0;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (is_shown)
        say(wipe, strlen(wipe));
    is_running = false;
    is_shown = false;
}
