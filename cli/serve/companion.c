#include "cli/serve/companion.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/complain.h"
#include "preload/control/quantity.h"

#define FIRST_PAUSE_NS (5 * MILLISECOND_NS)
#define LONGEST_PAUSE_NS (400 * MILLISECOND_NS)

static bool find_tree(pid_t first_host, struct target *target) {
    size_t count;
    struct collector *collectors = collectors_find(&count);
    for (const struct collector *collector = collectors; collector < collectors + count;
         collector++)
        if (collector->uid == geteuid() && collector_next_host(collector, 0) &&
            reply_find_number(&collector->status, 0, "first_pid") == first_host)
            *target = (struct target){collector->run_id, .first_host = first_host};
    collectors_free(collectors, count);
    return target->first_host != 0;
}

/* Clients wait meanwhile, in the sockets' queues. Returns false if SIGTERM comes first. */
static bool await_tree(pid_t first_host, struct target *target) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    for (struct timespec pause = {0, FIRST_PAUSE_NS}; sigtimedwait(&stop, NULL, &pause) < 0;) {
        if (find_tree(first_host, target))
            return true;
        if (pause.tv_nsec < LONGEST_PAUSE_NS)
            pause.tv_nsec *= 2;
    }
    return false;
}

static _Noreturn void accompany(struct server *server, pid_t parent, pid_t first_host) {
    /* What the terminal sends is for the command, which may well live through it. */
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    struct target target = {0};
    if (getppid() == parent && await_tree(first_host, &target))
        server_run(server, &target);
    server_close(server);
    _exit(EXIT_SUCCESS);
}

pid_t companion_start(struct server *server, pid_t first_host) {
    pid_t parent = getpid(), companion = fork();
    if (companion == 0)
        accompany(server, parent, first_host);
    if (companion < 0)
        complain("cannot start the server: %s", strerror(errno));
    for (enum protocol protocol = 0; companion > 0 && protocol < PROTOCOL_COUNT; protocol++)
        server->endpoints[protocol].address = (struct address){0}; /* The companion releases it. */
    server_close(server);
    return companion;
}

void companion_stop(pid_t companion) {
    if (companion > 0 && kill(companion, SIGTERM) == 0)
        waitpid(companion, NULL, 0);
}
