/* Like PostgreSQL, a server's processes wake one another with SIGURG, which they keep blocked
 * and read from a signalfd. Every wake-up must come, and no sample with it. */
#include "signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int open_latch(void) {
    sigset_t urgent = only(SIGURG);
    change_mask(SIG_BLOCK, urgent);
    int latch = signalfd(-1, &urgent, SFD_NONBLOCK);
    CHECK(latch >= 0);
    return latch;
}

static void wait_on(int latch, pid_t waker) {
    struct signalfd_siginfo info;
    CHECK(poll(&(struct pollfd){.fd = latch, .events = POLLIN}, 1, 60000) == 1);
    CHECK(read(latch, &info, sizeof info) == sizeof info && (pid_t)info.ssi_pid == waker);
    churn_for_ms(2);
    CHECK(read(latch, &info, sizeof info) < 0 && errno == EAGAIN);
}

int main(void) {
    churn_for_ms(50);
    signal(SIGURG, SIG_IGN);
    int latch = open_latch();
    churn_for_ms(200);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        latch = open_latch();
    for (int i = 0; i < 75; i++) {
        CHECK(!child || !kill(child, SIGURG));
        wait_on(latch, child ? child : parent);
        CHECK(child || !kill(parent, SIGURG));
    }
    if (child == 0)
        return 0;
    CHECK(wait_status(child) == 0);
    puts("ok");
    return 0;
}
