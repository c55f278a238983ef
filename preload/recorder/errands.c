#include "preload/recorder/errands.h"

#include "preload/recorder/kernel.h"
#include "preload/recorder/membership.h"
#include "preload/recorder/stacks.h"

#include <errno.h>
#include <signal.h>
#include <sys/single_threaded.h>

static struct host_allocator allocator;
static atomic_bool can_call_allocator;
static bool locks_may_be_orphaned;

void errands_start(const struct host_allocator *found) {
    if (!membership_slot())
        return;
    allocator = *found;
    can_call_allocator = found->kind != ALLOCATOR_OTHER;
    struct allocator_identity *identity = &membership_header()->allocator;
    identity->malloc_address = (uint64_t)found->malloc;
    identity->kind = found->kind;
}

void errands_note_bare_fork(void) {
    locks_may_be_orphaned |= !__libc_single_threaded;
}

static void run(struct errand *errand, enum errand_kind kind, bool is_masked) {
    uint64_t ticket = errand->asked;
    if (ticket == errand->answered)
        return;
    int64_t figures[FIGURE_COUNT];
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        figures[figure] = FIGURE_UNKNOWN;
    if (locks_may_be_orphaned)
        errand->outcome = ERRAND_UNSAFE;
    else if (!is_masked)
        errand->outcome = ERRAND_FORBIDDEN;
    else if (kind == ERRAND_PURGE)
        errand->outcome = allocator_purge(allocator.mallctl, figures);
    else
        errand->outcome = allocator_measure(allocator.mallctl, figures);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        errand->figures[figure] = figures[figure];
    errand->answered = ticket;
}

/* jemalloc holds its locks while it has libc start a thread, which allocates. */
static bool is_safe_point(void) {
    return !membership_is_borrowed() && !stacks_may_be_in_handler_or(allocator.library);
}

/* A handler that expects to interrupt only epoll_wait may allocate, or jump away. */
static bool block_signals(uint64_t *previous) {
    uint64_t faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGSYS);
    return change_signal_mask(SIG_BLOCK, &(uint64_t){~faults}, previous);
}

static SLOW_PATH void open_mail(struct mailbox *mailbox) {
    int saved_errno = errno;
    uint64_t mask;
    bool is_masked = block_signals(&mask);
    this_thread.in_libprof = true;
    if (is_safe_point()) {
        /* Mail that comes meanwhile may have turned another thread away. */
        while (mailbox->has_mail && !atomic_exchange(&mailbox->is_taken, true)) {
            mailbox->has_mail = false;
            for (enum errand_kind kind = 0; kind < ERRAND_KIND_COUNT; kind++)
                run(&mailbox->errands[kind], kind, is_masked);
            mailbox->is_taken = false;
            membership_ring_doorbell();
        }
    }
    this_thread.in_libprof = false;
    if (is_masked)
        restore_signals(mask);
    errno = saved_errno;
}

void errands_run(void) {
    struct slot *slot = membership_slot();
    if (slot && UNLIKELY(atomic_load_explicit(&slot->mailbox.has_mail, memory_order_relaxed)) &&
        can_call_allocator && !this_thread.in_libprof && !this_thread.in_libunwind)
        open_mail(&slot->mailbox);
}
