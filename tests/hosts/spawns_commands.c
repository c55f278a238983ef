/* A build tool runs commands with vfork, posix_spawn, system and popen. A vfork child that resets
 * its signals does so in the parent's memory, and must not change the parent's. */
#include "signals.h"

#include <spawn.h>
#include <unistd.h>

static char *command[] = {"sh", "-c", "exit 3", NULL};

static void on_urgent(int number) {
    abort();
}

static pid_t run_with_vfork(void) {
    sigset_t urgent = only(SIGURG);
    pid_t child = vfork();
    if (child == 0) {
        signal(SIGURG, SIG_DFL);
        sigprocmask(SIG_SETMASK, &urgent, NULL);
        execv("/bin/sh", command);
        _exit(127);
    }
    return child;
}

int main(void) {
    signal(SIGURG, on_urgent);
    change_mask(SIG_BLOCK, every_signal());
    for (int round = 0; round < 5; round++) {
        pid_t child;
        char line[16];
        CHECK(wait_status(run_with_vfork()) == 3 << 8);
        CHECK(is_blocked(SIGURG) && is_blocked(SIGWINCH));
        CHECK(action_of(SIGURG).sa_handler == on_urgent);
        CHECK(!posix_spawn(&child, "/bin/sh", NULL, NULL, command, environ));
        CHECK(wait_status(child) == 3 << 8 && system("exit 4") == 4 << 8);
        FILE *output = popen("echo piped", "r");
        CHECK(output && fgets(line, sizeof line, output) && !strcmp(line, "piped\n"));
        CHECK(!fgets(line, sizeof line, output) && pclose(output) == 0);
        churn_for_ms(100);
    }
    puts("ok");
    return 0;
}
