/* A server blocks every signal and takes them with sigwait and a signalfd. It must get the ones
 * that were sent, and never a sample. */
#include "signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

static void *work(void *unused) {
    CHECK(is_blocked(SIGURG) && is_blocked(SIGWINCH));
    while (!has_used_ms(500)) {
        churn_for_ms(5);
        kill(getpid(), SIGUSR1);
    }
    kill(getpid(), SIGTERM);
    return NULL;
}

int main(void) {
    sigset_t all = every_signal();
    change_mask(SIG_BLOCK, all);
    int fd = signalfd(-1, &all, SFD_NONBLOCK), number;
    while (!has_used_ms(200)) {
        struct signalfd_siginfo info;
        churn();
        CHECK(read(fd, &info, sizeof info) < 0 && errno == EAGAIN);
        CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    }
    pthread_t worker = start_thread(work, NULL);
    do
        CHECK(!sigwait(&all, &number));
    while (number == SIGUSR1);
    CHECK(number == SIGTERM);
    join_thread(worker);
    puts("ok");
    return 0;
}
