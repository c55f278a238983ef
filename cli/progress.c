#include "cli/progress.h"

#include "cli/clock.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { DELAY_US = 700000, TICK_US = 200000, LONGEST_LINE = 70, BAR_WIDTH = 30 };

static const char wipe[] = "\r\33[K";

/* The handler reads `line` and the times only while `length` is not 0. */
static char line[LONGEST_LINE + 1];
static volatile int64_t began_ns, expected_ns;
static volatile sig_atomic_t length, is_shown;
static bool is_running;

static void say(const char *bytes, size_t size) {
    is_shown |= write(STDERR_FILENO, bytes, size) > 0;
}

static void say_bar(void) {
    double filled = (double)(time_on(CLOCK_MONOTONIC) - began_ns) / (double)expected_ns * BAR_WIDTH;
    char bar[BAR_WIDTH + 3] = {'[', [BAR_WIDTH + 1] = ']', ' '};
    for (int i = 1; i <= BAR_WIDTH; i++)
        bar[i] = i <= filled ? '#' : '.';
    say(bar, sizeof bar);
}

static void show(int signal) {
    static unsigned turn;
    (void)signal;
    int saved_errno = errno;
    if (length) {
        say(wipe, strlen(wipe));
        say(line, length);
        if (expected_ns)
            say_bar();
        say(&"-\\|/"[turn++ % 4], 1);
    }
    errno = saved_errno;
}

void progress_step(const char *doing, const char *subject) {
    progress_timed_step(doing, subject, 0);
}

void progress_timed_step(const char *doing, const char *subject, int64_t duration_ns) {
    if (!isatty(STDERR_FILENO))
        return;
    length = 0;
    began_ns = time_on(CLOCK_MONOTONIC);
    expected_ns = duration_ns;
    snprintf(line, sizeof line, "prof: %s %.*s ", doing, duration_ns ? 24 : 44, lbasename(subject));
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
