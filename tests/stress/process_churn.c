/* Usage: process_churn COUNT
 * At each cue, runs that many children, two at a time: one is only forked, and the other executes
 * this program again. Each allocates once. */
#include "tests/stress/cues.h"

#include <sys/wait.h>
#include <unistd.h>

DISTINCT static void allocate_when_forked(void) {
    allocate_and_free(1000);
}

DISTINCT static void allocate_when_executed(void) {
    allocate_and_free(1000);
}

static void start_child(const char *program) {
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child)
        return;
    if (program)
        execl(program, program, NULL);
    allocate_when_forked();
    _exit(program != NULL);
}

static void wait_for_child(void) {
    int status;
    require(wait(&status) > 0 && status == 0, "a child");
}

int main(int count, char **arguments) {
    if (count == 1) {
        allocate_when_executed();
        return 0;
    }
    while (answer_and_wait(0)) {
        for (long left = strtol(arguments[1], NULL, 10); left > 0; left -= 2) {
            start_child(NULL);
            start_child(arguments[0]);
            wait_for_child();
            wait_for_child();
        }
    }
    return 0;
}
