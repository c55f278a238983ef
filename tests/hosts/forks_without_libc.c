/* A container runtime makes processes with _Fork, clone and bare system calls, none of which runs
 * fork handlers. Each child must have a profile of its own, and leave its parent's alone. */
#include "host.h"

#include <errno.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Alignas(16) char stack[65536];

static int work(void *unused) {
    churn_for_ms(100);
    return 5;
}

static void follow(long child) {
    if (child == 0)
        _exit(work(NULL));
    CHECK(wait_status(child) == 5 << 8);
}

static int set_flag(void *flag) {
    *(int *)flag = 1;
    return 0;
}

/* The child makes no call, which would overwrite the address that its parent returns to. */
static __attribute__((noinline)) long vfork_and_exit(void) {
    long child = syscall(SYS_vfork);
    if (child == 0)
        __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(0));
    return child;
}

int main(void) {
    follow(_Fork());
    follow(syscall(SYS_fork));
    follow(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    pid_t told = 0, child = clone(work, stack + sizeof stack, CLONE_PARENT_SETTID, NULL, &told);
    CHECK(child == told);
    follow(child);
    /* Containers often deny clone3. */
    struct clone_args arguments = {.exit_signal = SIGCHLD};
    child = syscall(SYS_clone3, &arguments, sizeof arguments);
    follow(child < 0 ? fork() : child);
    CHECK(syscall(SYS_clone3, 8, sizeof arguments) < 0);
    CHECK(clone(NULL, stack + sizeof stack, 0, NULL) < 0 && errno == EINVAL);

    int flag = 0;
    CHECK(wait_status(clone(set_flag, stack + sizeof stack, CLONE_VM, &flag)) == 0 && flag);
    CHECK(wait_status(vfork_and_exit()) == 0);
    churn_for_ms(200);
    puts("ok");
    return 0;
}
