/* A sandbox forbids a call that it never needs, then starts threads, forks and execs. The new
 * image inherits the filter without having seen it installed. */
#include "filters.h"

static const int unneeded[] = {
    SYS_timer_create, SYS_timer_settime, SYS_timer_delete, SYS_memfd_create, SYS_socket,
    SYS_mremap,       SYS_getppid,       SYS_getpid,       SYS_gettid,       SYS_geteuid,
    SYS_kill,         SYS_prctl,         SYS_getcwd,       SYS_sched_yield,  SYS_flock,
};

static void *work(void *unused) {
    churn_for_ms(2);
    return NULL;
}

static void start_thread_and_child(void) {
    join_thread(start_thread(work, NULL));
    pid_t child = fork();
    work(NULL);
    if (child == 0)
        exit(0);
    CHECK(wait_status(child) == 0);
}

static void run_without(int call, char *program) {
    struct sock_filter rules[] = {LOAD_CALL, BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                  OTHERWISE(KILL_PROCESS), OTHERWISE(ALLOW)};
    INSTALL(rules, 0);
    start_thread_and_child();
    execl(program, program, "confined", (char *)NULL);
    err(1, "execl");
}

int main(int argc, char **argv) {
    if (argc > 1) {
        start_thread_and_child();
        return 0;
    }
    for (size_t i = 0; i < sizeof unneeded / sizeof *unneeded; i++) {
        pid_t child = fork();
        if (child == 0)
            run_without(unneeded[i], argv[0]);
        if (wait_status(child))
            errx(1, "died without system call %d", unneeded[i]);
    }
    churn_for_ms(300);
    puts("ok");
    return 0;
}
