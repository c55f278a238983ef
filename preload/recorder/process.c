#include "preload/recorder/process.h"

#include "preload/recorder/cpu_sampler.h"
#include "preload/recorder/emit.h"
#include "preload/recorder/heap.h"
#include "preload/recorder/host_log.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/modules.h"
#include "preload/recorder/mutex.h"
#include "preload/recorder/requests.h"
#include "preload/recorder/spans.h"
#include "preload/recorder/stacks.h"
#include "preload/recorder/thread_cell.h"
#include "preload/recorder/thread_life.h"
#include "preload/recorder/tree.h"
#include "preload/recorder/watched_functions.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static struct settings settings;
static enum tree_role role;
static bool is_profiled; /* A host that `only` leaves out still keeps its tree alive. */
static THREAD_LOCAL struct slot_claim claim_for_child;

/* The name that was typed, not the file that a link leads to: redis-server, python3. */
static const char *program_name(char **arguments) {
    const char *path = (const char *)getauxval(AT_EXECFN);
    if (!path || !strncmp(path, "/proc/", strlen("/proc/")) ||
        !strncmp(path, "/dev/fd/", strlen("/dev/fd/")))
        path = arguments[0] ? arguments[0] : "";
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return *name ? name : "program";
}

static void exit_handler(int status, void *unused) {
    (void)status, (void)unused;
    process_exit();
}

void process_start(char **arguments, char **environment, bool is_second_copy) {
    settings_load(&settings, environment, NULL);
    host_log_open(settings.log);
    if (is_second_copy) {
        host_log("libprof.so is loaded twice; only the first copy is at work");
        return;
    }
    kernel_find_real_clock();
    const char *program = program_name(arguments);
    role = tree_join(&settings, program, arguments, environment);
    if (role == TREE_OUTSIDER)
        return;
    is_profiled = settings_select_program(&settings, program);
    membership_begin(is_profiled);

    /* Being first to register makes these the last to run at exit, and the first in a child. */
    on_exit(exit_handler, NULL);
    at_quick_exit(process_exit);
    pthread_atfork(process_before_fork, NULL, process_in_forked_child);
    if (is_profiled) {
        stacks_start();
        modules_report_all();
        membership_ring_doorbell(); /* A short-lived program's file may soon be gone. */
        thread_life_start();
        tree_let_collector_look();
        if (role == TREE_FIRST_HOST)
            cpu_sampler_ask_for_perf();
        if (*settings.frame || *settings.scope)
            watched_functions_start();
    }
}

char **process_finish_start(int argument_count, char **arguments) {
    if (is_profiled) {
        this_thread.in_libprof = true;
        cpu_sampler_pause(true);
        if (!stacks_load_libunwind())
            membership_report(HANDICAP_NO_LIBUNWIND);
        dlerror();
        if (!heap_sees_malloc())
            membership_report(HANDICAP_OWN_MALLOC);
        cpu_sampler_pause(false);
        this_thread.in_libprof = false;
    }
    return tree_pass_on(argument_count, arguments);
}

void process_before_fork(void) {
    claim_for_child = (struct slot_claim){0};
    if (!membership_slot() || !settings.children)
        return;
    watched_functions_before_fork();
    struct slot_claim claim = membership_claim_slot();
    if (!claim.claim)
        return;
    struct fork_record record = {thread_event(0, 0), claim.index, claim.claim};
    if (emit(RECORD_FORK, &record, sizeof record, 0))
        claim_for_child = claim;
    else
        membership_return_claim(claim);
}

void process_in_forked_child(void) {
    if (role == TREE_OUTSIDER)
        return;
    role = TREE_DESCENDANT;
    thread_forget_parent();
    thread_cell_forget_parent();
    emit_forget_parent();
    stacks_forget_parent();
    modules_forget_parent();
    heap_forget_parent();
    mutex_forget_parent();
    cpu_sampler_forget_parent();
    spans_forget_parent();
    watched_functions_forget_parent();
    requests_forget_parent();
    if (!claim_for_child.claim || !membership_move_to(claim_for_child)) {
        membership_abandon();
        role = TREE_OUTSIDER;
    } else if (is_profiled) {
        thread_life_resume_in_child();
        tree_let_collector_look();
    }
}

void process_exit(void) {
    if (!membership_exit(role == TREE_FIRST_HOST))
        host_log("the collector has died or stalled, so the profile may not have been written");
}
