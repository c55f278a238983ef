#include "preload/collector/sampling/breakpoints.h"

#include "preload/channel/function_plan.h"
#include "preload/collector/base/budget.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A host that sees its hits has given up before this many in a second. One that does not must
 * reach it even with a fraction of a CPU. */
enum { MOST_HITS_PER_SWEEP = 8000, MOST_THREADS = 4096 };

_Static_assert(BREAKPOINT_SIGNAL_FD == STDIN_FILENO, "the collector has no other use for it");

struct breakpoint {
    uint64_t address; /* 0 if there is none. */
    int fd;
    struct perf_event_attr attributes;
    uint64_t hits_seen;
};

struct thread {
    pid_t tid;
    struct perf_request request;
    struct breakpoint breakpoints[MOST_BREAKPOINTS];
};

struct failure {
    uint64_t host_serial;
    int error;
};

static struct table threads = TABLE_SIZED(sizeof(pid_t), sizeof(struct thread));

static pthread_mutex_t failures_lock = PTHREAD_MUTEX_INITIALIZER;
static struct table failures = TABLE_SIZED(sizeof(uint64_t), sizeof(struct failure));

static void fail(const struct perf_request *request, int error) {
    pthread_mutex_lock(&failures_lock);
    ((struct failure *)table_add(&failures, &request->host_serial, NULL))->error = error;
    pthread_mutex_unlock(&failures_lock);
    loop_wake();
}

int breakpoints_take_failure(uint64_t *host_serial) {
    pthread_mutex_lock(&failures_lock);
    struct failure *first = table_next(&failures, &(size_t){0});
    struct failure failure = first ? *first : (struct failure){0};
    if (first)
        table_remove(&failures, first);
    pthread_mutex_unlock(&failures_lock);
    *host_serial = failure.host_serial;
    return failure.error;
}

static void clear(struct breakpoint *breakpoint) {
    if (breakpoint->address)
        close(breakpoint->fd);
    breakpoint->address = 0;
}

static void drop(struct thread *thread) {
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++)
        clear(&thread->breakpoints[i]);
    table_remove(&threads, thread);
}

/* A signal's si_fd is the number that the file had when it was made asynchronous. */
static bool send_signals(int fd, const struct perf_request *request) {
    bool is_sending = dup2(fd, BREAKPOINT_SIGNAL_FD) >= 0 &&
                      perf_event_send_signals(BREAKPOINT_SIGNAL_FD, request);
    int error = errno;
    dup2(STDOUT_FILENO, BREAKPOINT_SIGNAL_FD);
    errno = error;
    return is_sending;
}

/* Returns an error number, or 0. */
static int place(struct breakpoint *breakpoint, uint64_t address,
                 const struct perf_request *request) {
    breakpoint->attributes.bp_addr = address;
    if (breakpoint->address &&
        ioctl(breakpoint->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &breakpoint->attributes) == 0) {
        breakpoint->address = address;
        return 0;
    }
    clear(breakpoint);
    *breakpoint = (struct breakpoint){.attributes = {.type = PERF_TYPE_BREAKPOINT,
                                                     .bp_type = HW_BREAKPOINT_X,
                                                     .bp_addr = address,
                                                     .bp_len = sizeof(long),
                                                     .sample_period = 1}};
    breakpoint->fd = budget_keep_descriptor(perf_event_open(&breakpoint->attributes, request->tid),
                                            DESCRIPTOR_WANTED);
    if (breakpoint->fd < 0)
        return errno;
    breakpoint->address = address;
    return send_signals(breakpoint->fd, request) ? 0 : errno;
}

static bool is_requested(const struct perf_request *request, uint64_t address) {
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++)
        if (address && request->breakpoints[i] == address)
            return true;
    return false;
}

/* The one that is there already; or else one that is open and not needed, which is quick to move.
 */
static struct breakpoint *choose(struct thread *thread, uint64_t address) {
    struct breakpoint *spare = NULL;
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++) {
        struct breakpoint *breakpoint = &thread->breakpoints[i];
        if (breakpoint->address == address)
            return breakpoint;
        if (!is_requested(&thread->request, breakpoint->address) && (!spare || !spare->address))
            spare = breakpoint;
    }
    return spare;
}

static int arrange(struct thread *thread) {
    const struct perf_request *request = &thread->request;
    int error = 0;
    for (size_t i = 0; i < MOST_BREAKPOINTS && !error; i++) {
        uint64_t address = request->breakpoints[i];
        struct breakpoint *breakpoint = address ? choose(thread, address) : NULL;
        if (breakpoint && breakpoint->address != address)
            error = place(breakpoint, address, request);
    }
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++)
        if (!is_requested(request, thread->breakpoints[i].address))
            clear(&thread->breakpoints[i]);
    return error;
}

static void drop_ended_threads(void) {
    TABLE_FOR_EACH(struct thread, thread, &threads)
        if (!perf_request_thread_exists(&thread->request))
            drop(thread);
}

void breakpoints_serve(const struct perf_request *request) {
    struct thread *thread = table_find(&threads, &request->tid);
    bool is_same_host = thread && thread->request.host_serial == request->host_serial;
    bool wants_any = request->breakpoints[0];
    if (!is_same_host && (!wants_any || request->tid <= 0 || !perf_request_thread_exists(request) ||
                          !perf_request_is_genuine(request)))
        return;
    if (thread && (!is_same_host || !wants_any || thread->request.signal != request->signal))
        drop(thread);
    if (!wants_any)
        return;
    if (table_count(&threads) >= MOST_THREADS)
        drop_ended_threads();
    thread = table_add(&threads, &request->tid, NULL);
    thread->request = *request;
    int error = table_count(&threads) > MOST_THREADS ? EMFILE : arrange(thread);
    if (error)
        drop(thread);
    if (error && error != ESRCH && perf_request_thread_exists(request))
        fail(request, error);
}

static uint64_t take_hit_count(struct thread *thread) {
    uint64_t count = 0, hits;
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++) {
        struct breakpoint *breakpoint = &thread->breakpoints[i];
        if (breakpoint->address && read(breakpoint->fd, &hits, sizeof hits) == sizeof hits) {
            count += hits - breakpoint->hits_seen;
            breakpoint->hits_seen = hits;
        }
    }
    return count;
}

void breakpoints_sweep(void) {
    drop_ended_threads();
    TABLE_FOR_EACH(struct thread, thread, &threads) {
        if (take_hit_count(thread) > MOST_HITS_PER_SWEEP) {
            fail(&thread->request, BREAKPOINTS_UNHEEDED);
            drop(thread);
        }
    }
}
