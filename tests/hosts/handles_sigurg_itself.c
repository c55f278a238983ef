/* A runtime interrupts a busy thread with SIGURG and waits for the answer. Its handler must run
 * once for each signal: none may merge with a sample, and no sample may reach it. */
#include "signals.h"

#include <semaphore.h>
#include <unistd.h>

static sem_t answered;
static _Atomic int handled, stop;

static void on_urgent(int number, siginfo_t *info, void *context) {
    if (info->si_pid != getpid() || !is_blocked(SIGURG) || !is_blocked(SIGUSR1))
        abort();
    handled++;
    sem_post(&answered);
}

static void *work(void *unused) {
    churn_for_ms(200);
    sem_post(&answered);
    while (!stop)
        churn();
    return NULL;
}

int main(void) {
    struct sigaction action = {
        .sa_sigaction = on_urgent, .sa_flags = SA_SIGINFO, .sa_mask = only(SIGUSR1)};
    CHECK(!sem_init(&answered, 0, 0) && !sigaction(SIGURG, &action, NULL));
    pthread_t worker = start_thread(work, NULL);
    CHECK(!sem_wait(&answered));
    int sent = 0;
    for (; !has_used_ms(500); sent++) {
        CHECK(!pthread_kill(worker, SIGURG));
        CHECK(!sem_timedwait(&answered, &(struct timespec){time(NULL) + 20, 0}));
        churn();
    }
    stop = 1;
    join_thread(worker);
    CHECK(handled == sent);
    puts("ok");
    return 0;
}
