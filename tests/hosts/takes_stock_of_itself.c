/* A supervisor audits itself: one thread, no descriptor that it did not open, and no child or
 * SIGCHLD but its own. */
#include "signals.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

static int count_entries(const char *path) {
    int count = -2;
    DIR *folder = opendir(path);
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void take_stock(void) {
    sigset_t pending;
    churn_for_ms(150);
    CHECK(count_entries("/proc/self/task") == 1);
    CHECK(count_entries("/proc/self/fd") == 4); /* With the one that reads the folder. */
    CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    CHECK(!sigpending(&pending) && !sigismember(&pending, SIGCHLD));
}

int main(void) {
    change_mask(SIG_BLOCK, only(SIGCHLD));
    take_stock();
    pid_t child = fork();
    if (child == 0) {
        take_stock();
        return 0;
    }
    siginfo_t info;
    sigset_t ended = only(SIGCHLD);
    CHECK(sigwaitinfo(&ended, &info) == SIGCHLD && info.si_pid == child);
    CHECK(wait_status(child) == 0);
    take_stock();
    puts("ok");
    return 0;
}
