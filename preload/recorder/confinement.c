#include "preload/recorder/confinement.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/seccomp_filters.h"
#include "preload/recorder/signal_actions.h"
#include "preload/recorder/tree.h"

#include <linux/seccomp.h>
#include <signal.h>
#include <sys/socket.h>

/* An executed image inherits filters that it cannot read. This is all that libprof may call in one,
 * beyond what the loader has called already. */
static const struct {
    long number, arguments[6];
} own_calls[] = {
    {SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC}},
    {SYS_connect, {0}},
    {SYS_getsockopt, {0, SOL_SOCKET, SO_PEERCRED}},
    {SYS_sendmsg, {0}},
    {SYS_memfd_create, {0}},
    {SYS_ftruncate, {0}},
    {SYS_fcntl, {0}},
    {SYS_flock, {0}},
    {SYS_madvise, {0}},
    {SYS_prctl, {0}},
    {SYS_readlink, {0}},
    {SYS_getpid, {0}},
    {SYS_gettid, {0}},
    {SYS_futex, {0}},
    {SYS_clock_gettime, {CLOCK_THREAD_CPUTIME_ID}},
    {SYS_timer_create, {CLOCK_THREAD_CPUTIME_ID}},
    {SYS_timer_settime, {0}},
    {SYS_rt_sigaction, {SIGURG}},
    {SYS_rt_sigprocmask, {0}},
    {SYS_rt_sigreturn, {0}},
    {SYS_rt_sigpending, {0}},
    {SYS_rt_sigtimedwait, {0}},
    {SYS_rt_sigqueueinfo, {0}},
    {SYS_rt_tgsigqueueinfo, {0}},
    {SYS_timer_delete, {0}},
    {SYS_geteuid, {0}},
    {SYS_getppid, {0}},
    {SYS_getcwd, {0}},
    {SYS_mremap, {0}},
    {SYS_kill, {0}},
    {SYS_sched_yield, {0}},
    {SYS_shmget, {0}},
    {SYS_shmat, {0}},
    {SYS_shmctl, {0}},
};

static bool range_is_readable(const void *start, size_t size) {
    uint64_t address = (uint64_t)start;
    for (uint64_t page = address / PAGE_BYTES; page <= (address + size - 1) / PAGE_BYTES; page++)
        if (!address_is_readable(page * PAGE_BYTES))
            return false;
    return true;
}

void confinement_before_filter(const void *program, unsigned flags) {
    /* Programs pass NULL to find out whether the kernel has seccomp. */
    const struct sock_fprog *filter = program;
    bool can_probe = address_is_readable((uint64_t)&filter);
    if (!filter || (can_probe && !range_is_readable(filter, sizeof *filter)) || !filter->filter ||
        !filter->len || filter->len > BPF_MAXINSNS ||
        (can_probe && !range_is_readable(filter->filter, filter->len * sizeof *filter->filter)))
        return;

    bool may_change_handlers = seccomp_filters_allow(SYS_rt_sigaction, (const long[6]){SIGURG});
    seccomp_filters_add(filter->filter, filter->len);
    if (may_change_handlers && !seccomp_filters_allow(SYS_rt_sigreturn, (const long[6]){0})) {
        signal_actions_give_up();
        membership_report(HANDICAP_NO_SIGNALS);
    }
    for (size_t i = 0; i < COUNT_OF(own_calls); i++)
        if (!seccomp_filters_spare(own_calls[i].number, own_calls[i].arguments))
            tree_close_to_executed_images();
    if (flags & SECCOMP_FILTER_FLAG_TSYNC)
        kernel_await_calls_under_way();
}

/* Strict mode also turns off the CPU's clock, without which nothing can be recorded. */
void confinement_before_strict_mode(void) {
    if (seccomp_filters_exist) /* The kernel will refuse. */
        return;
    signal_actions_give_up();
    membership_report(HANDICAP_NO_SIGNALS);
    membership_stop_recording();
    seccomp_filters_forbid_all();
}
