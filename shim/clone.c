/* The ways to fork that run no fork handlers. fork itself needs no hook. */
#include "shim/clone.h"

#include "preload/recorder/errands.h"
#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/process.h"
#include "preload/recorder/requests.h"
#include "shim/next.h"

#include <linux/sched.h>
#include <stdarg.h>

static void begin_child(void) {
    errands_note_bare_fork();
    process_in_forked_child();
}

HOOK pid_t _Fork(void) {
    process_before_fork();
    pid_t child = NEXT(_Fork)();
    if (child == 0)
        begin_child();
    return child;
}

/* Ends in a jump: the child would overwrite a frame of this function's. */
HOOK pid_t vfork_hook(void) __asm__("vfork");

pid_t vfork_hook(void) {
    requests_before_vfork();
    MUST_TAIL return NEXT(vfork)();
}

/* The collector is launched with clone too, before this process is a host. */
static bool makes_new_host(uint64_t flags) {
    return !(flags & (CLONE_VM | CLONE_SETTLS)) && membership_slot();
}

struct start {
    int (*routine)(void *);
    void *argument;
};

/* When the routine returns, libc ends the process without passing the hook of _exit. */
static int run_child(void *start_pointer) {
    const struct start *start = start_pointer;
    begin_child();
    int status = start->routine(start->argument);
    process_exit();
    return status;
}

HOOK int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...) {
    va_list list;
    va_start(list, argument);
    void *parent_tid = va_arg(list, void *), *tls = va_arg(list, void *);
    void *child_tid = va_arg(list, void *);
    va_end(list);
    /* The child's stack may lie in the caller's frame, or below it, so this is not kept there. */
    static THREAD_LOCAL struct start start;
    if (routine && stack && makes_new_host((unsigned)flags)) {
        start = (struct start){routine, argument};
        routine = run_child;
        argument = &start;
        process_before_fork();
    }
    if (flags & CLONE_VFORK)
        requests_before_vfork();
    return NEXT(clone)(routine, stack, flags, argument, parent_tid, tls, child_tid);
}

bool clone_call_is_fork(long number, long first, long second) {
    if (number == SYS_fork)
        return makes_new_host(0);
    if (number == SYS_clone)
        return !second && makes_new_host(first);
    const struct clone_args *arguments = (const struct clone_args *)first;
    return address_is_readable((uint64_t)&arguments->flags) &&
           address_is_readable((uint64_t)&arguments->stack) && !arguments->stack &&
           makes_new_host(arguments->flags);
}

long clone_make_call(long number, long first, long second, long third, long fourth, long fifth) {
    process_before_fork();
    long child = NEXT(syscall)(number, first, second, third, fourth, fifth);
    if (child == 0)
        begin_child();
    return child;
}
