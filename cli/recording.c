#include "cli/recording.h"

#include "cli/complain.h"
#include "cli/progress.h"

#include <signal.h>

static struct sigaction before_interrupt, before_termination;

void recording_begin(enum kind kind, int64_t duration_ns, void (*end_early)(int number)) {
    struct sigaction action = {.sa_handler = end_early,
                               .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, &before_interrupt);
    sigaction(SIGTERM, &action, &before_termination);
    char time[QUANTITY_TEXT_SIZE];
    complain("recording %s for %s; Ctrl-C ends it early", kind_table[kind].name,
             quantity_format(QUANTITY_NANOSECONDS, duration_ns, time));
    progress_timed_step("recording", kind_table[kind].name, duration_ns);
}

void recording_end(void) {
    progress_end();
    sigaction(SIGINT, &before_interrupt, NULL);
    sigaction(SIGTERM, &before_termination, NULL);
}
