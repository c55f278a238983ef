/* The collector: one for each tree. The first host starts it, with the listening socket's number as
 * its argument. It ends when the last host has. */
#include "preload/collector/base/budget.h"
#include "preload/collector/base/log.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/commands/commands.h"
#include "preload/collector/commands/control_socket.h"
#include "preload/collector/commands/fifo.h"
#include "preload/collector/commands/inquiries.h"
#include "preload/collector/functions/function_plans.h"
#include "preload/collector/functions/wanted_functions.h"
#include "preload/collector/hosts/admission.h"
#include "preload/collector/hosts/jit_maps.h"
#include "preload/collector/hosts/log_lease.h"
#include "preload/collector/hosts/roster.h"
#include "preload/collector/sampling/sampling_plan.h"
#include "preload/collector/sampling/wall_watch.h"
#include "preload/collector/windows/saved_scopes.h"
#include "preload/collector/windows/schedule.h"

#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TICK_NS (100 * MILLISECOND_NS)
#define HURRIED_TICK_NS (10 * MILLISECOND_NS)
#define FIRST_HOST_PATIENCE_NS (3 * SECOND_NS)

/* A program that the last host spawned just before it left may still be loading. */
#define LINGER_NS (200 * MILLISECOND_NS)

enum { LISTENER_FD = 3 };

/* jemalloc's: give memory back soon, and keep no address space in reserve under `ulimit -v`. */
const char *malloc_conf = "narenas:1,retain:false,dirty_decay_ms:1000";

/* Keeps only stderr and the listener, which may have taken the number of a closed stream. */
static void drop_inherited_descriptors(int listener) {
    if (listener != LISTENER_FD) {
        dup2(listener, LISTENER_FD);
        close(listener);
    }
    closefrom(LISTENER_FD + 1);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    if (open("/dev/null", O_RDWR) < 0)
        open("/", O_PATH);
    dup2(STDIN_FILENO, STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        dup2(STDIN_FILENO, STDERR_FILENO);
}

/* Signals stay blocked, as the host left them. A service manager sends SIGTERM to every process at
 * once, and the collector has to outlive the hosts to write their profiles. */
static void detach(int listener) {
    prctl(PR_SET_NAME, "libprof-collect");
    setsid();
    signal(SIGCHLD, SIG_DFL);
    drop_inherited_descriptors(listener);
    budget_start();
    if (chdir("/"))
        log_say("cannot leave the program's directory: %s", strerror(errno));
}

static void complain(const char *line) {
    log_say("%s", line);
}

static void obey_fifo(void *unused, const char *line, const char *refusal) {
    (void)unused;
    commands_run(&log_caller, line, refusal);
}

static void say_how_to_start(void) {
    if (run.settings.start_ns != START_MANUAL || windows)
        return;
    if (*fifo_path())
        log_say("waiting; to record, write start and then stop to %s", fifo_path());
    else
        log_say("waiting; to record, run `prof ctl %u start`", run.address.first_pid);
}

static void show_progress(void) {
    if (writer_has_progressed())
        for (struct channel *channel = channels; channel; channel = channel->next)
            channel->header->progress++;
}

/* The order matters: all is tidy by the time that the first host's exit returns. */
static void tend(bool is_tick) {
    writer_collect();
    if (is_tick)
        admission_tend();
    roster_tend(is_tick);
    commands_end_fetches(NULL);
    if (roster_is_alive() || !roster_has_had_hosts())
        commands_run_schedule();
    inquiries_tend();
    function_plans_tend();
    saved_scopes_tend();
    wall_watch_tend();
    jit_maps_tend(is_tick);
    fifo_tend(roster_is_alive() || !roster_has_had_hosts(), is_tick);
    if (!wanted_functions_owe_report()) {
        log_lease_tend(is_tick);
        roster_release_finished();
    }
    control_socket_tend();
    writer_prepare_symbols();
    if (is_tick)
        show_progress();
}

static bool is_needed(void) {
    return hosts || admission_is_busy() || !writer_is_idle() || control_socket_is_busy();
}

static void serve(int64_t linger_ns) {
    int64_t ticked_ns = now_ns(), needed_ns = ticked_ns;
    for (;;) {
        bool is_hurried = sampling_plan_is_bursting() || fifo_is_expecting();
        int64_t tick_ns = ticked_ns + (is_hurried ? HURRIED_TICK_NS : TICK_NS);
        int64_t due_ns = earlier(schedule_next_ns(), wall_watch_next_ns());
        loop_wait_until(roster_is_alive() ? earlier(tick_ns, due_ns) : tick_ns);
        bool is_tick = now_ns() >= tick_ns;
        if (is_tick)
            ticked_ns = now_ns();
        tend(is_tick);
        if (is_needed())
            needed_ns = now_ns();
        else if (now_ns() - needed_ns >=
                 (roster_has_had_hosts() ? linger_ns : FIRST_HOST_PATIENCE_NS))
            return;
    }
}

int main(int argument_count, char **arguments) {
    if (argument_count != 2 || !run_load()) {
        fputs("libprof: the collector is started by libprof.so, not by hand\n", stderr);
        return 2;
    }
    xmalloc_set_program_name("libprof");
    detach((int)strtol(arguments[1], NULL, 10));
    log_open();
    settings_load(&run.settings, environ, complain);
    if (!run.has_procfs)
        log_say("/proc is not mounted for this PID namespace, so forked children are sampled at "
                "the tick rate at most, blocked threads have no stacks, and programs that change "
                "on disk may lose their names");
    if (!loop_start() || !writer_start()) {
        log_say("the collector cannot start: out of descriptors or threads");
        return 1;
    }
    admission_start(LISTENER_FD);
    control_socket_start();
    wanted_functions_load(false);
    schedule_begin();
    commands_run_schedule();
    fifo_start(obey_fifo);
    say_how_to_start();

    serve(LINGER_NS);
    admission_stop();
    struct batch *last_try = batch_create("", 0, 0);
    last_try->is_last = true;
    writer_submit(last_try);
    serve(0);
    fifo_tend(false, false);
    return 0;
}
