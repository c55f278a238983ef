#include "preload/collector/sampling/perf_events.h"

#include "preload/collector/base/budget.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/procfs.h"
#include "preload/collector/base/table.h"
#include "preload/collector/sampling/breakpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define IDLE_PERIOD_NS (10 * MILLISECOND_NS)
#define SWEEP_EVERY_NS SECOND_NS

enum { MOST_WAITING_REQUESTS = 256, MOST_EVENTS = 4096, STACK_BYTES = 256 << 10 };

struct timer {
    pid_t tid;
    int fd; /* -1 if it was refused. */
    struct perf_request request;
};

struct configuration {
    int64_t period_ns, fast_period_ns;
    bool is_offered;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct perf_request requests[MOST_WAITING_REQUESTS];
static size_t request_count;
static bool is_serving, is_awaited;
static struct configuration wanted;
static _Atomic int refusal;

/* The thread's own. */
static struct table events;
static struct configuration applied;

int perf_event_open(struct perf_event_attr *attributes, pid_t tid) {
    attributes->size = sizeof *attributes;
    /* A signal raised in the kernel would interrupt the host's system calls. */
    attributes->exclude_kernel = attributes->exclude_hv = 1;
    attributes->remove_on_exec = 1;
    int fd = (int)syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 || errno != EINVAL)
        return fd;
    attributes->remove_on_exec = 0; /* Before Linux 5.13. */
    return (int)syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_event(pid_t tid, int64_t period_ns) {
    return perf_event_open(&(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                     .config = PERF_COUNT_SW_TASK_CLOCK,
                                                     .sample_period = period_ns},
                           tid);
}

static int try_on_self(void) {
    int fd = open_event(0, SECOND_NS);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

/* An inherited seccomp filter may kill the caller rather than refuse, so a child tries first. */
static int try_in_child(void) {
    pid_t child = _Fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(try_on_self());
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static void refuse_all(int error) {
    refusal = error;
    loop_wake();
}

static bool is_wanted(const struct perf_request *request) {
    return !request->has_timer || applied.is_offered ||
           (request->is_fast && applied.fast_period_ns);
}

static int64_t period_for(const struct perf_request *request) {
    if (request->is_fast && applied.fast_period_ns)
        return perf_period_ns(applied.fast_period_ns);
    return perf_period_ns(applied.period_ns ? applied.period_ns : IDLE_PERIOD_NS);
}

bool perf_request_thread_exists(const struct perf_request *request) {
    return tgkill(request->pid, request->tid, 0) == 0;
}

bool perf_request_is_genuine(const struct perf_request *request) {
    return !request->pid_is_hearsay ||
           procfs_maps_file(request->pid, &request->channel_file) == ANSWER_YES;
}

bool perf_event_send_signals(int fd, const struct perf_request *request) {
    return !fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, request->tid}) &&
           !fcntl(fd, F_SETSIG, request->signal) && perf_request_thread_exists(request) &&
           !fcntl(fd, F_SETFL, O_ASYNC);
}

static int open_for(const struct perf_request *request) {
    int fd = budget_keep_descriptor(open_event(request->tid, period_for(request)),
                                    request->has_timer ? DESCRIPTOR_WANTED : DESCRIPTOR_NEEDED);
    if (fd < 0) {
        /* One host may be out of reach because it has changed user. */
        int error = errno == ESRCH || errno == EMFILE ? 0 : try_on_self();
        if (error)
            refuse_all(error);
        return -1;
    }
    if (!perf_event_send_signals(fd, request)) {
        close(fd);
        return -1;
    }
    return fd;
}

static void drop(struct timer *event) {
    if (event->fd >= 0)
        close(event->fd);
    table_remove(&events, event);
}

static void tend(struct timer *event, bool period_changed) {
    int64_t period_ns = period_for(&event->request);
    if (!is_wanted(&event->request) || !perf_request_thread_exists(&event->request))
        drop(event);
    else if (period_changed && event->fd >= 0)
        ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

static void serve(const struct perf_request *request) {
    struct timer *event = table_find(&events, &request->tid);
    if (event && event->request.host_serial == request->host_serial &&
        event->request.signal == request->signal) {
        bool period_changed = event->request.is_fast != request->is_fast;
        event->request.is_fast = request->is_fast;
        tend(event, period_changed);
        return;
    }
    /* A fork's request may be served after that of the image which it has exec'd. */
    if (event && !perf_request_is_genuine(request))
        return;
    if (event)
        drop(event);
    if (refusal || !is_wanted(request) || table_count(&events) >= MOST_EVENTS ||
        request->tid <= 0 || !perf_request_thread_exists(request))
        return;
    *(struct timer *)table_add(&events, &request->tid, NULL) = (struct timer){
        request->tid, perf_request_is_genuine(request) ? open_for(request) : -1, *request};
}

static bool is_applied(void) {
    return wanted.period_ns == applied.period_ns &&
           wanted.fast_period_ns == applied.fast_period_ns &&
           wanted.is_offered == applied.is_offered;
}

static void *work(void *unused) {
    (void)unused;
    events = TABLE_OF(struct timer, tid);
    int error = prctl(PR_GET_SECCOMP) > 0 ? try_in_child() : 0;
    if (error)
        refuse_all(error);
    for (int64_t sweep_ns = 0;;) {
        pthread_mutex_lock(&lock);
        is_serving = false;
        if (is_awaited && !request_count)
            loop_wake();
        is_awaited &= request_count > 0;
        struct timespec sweep = {sweep_ns / SECOND_NS, sweep_ns % SECOND_NS};
        if (!request_count && is_applied())
            pthread_cond_clockwait(&has_work, &lock, CLOCK_MONOTONIC, &sweep);
        bool period_changed = !is_applied(), must_tend = period_changed || now_ns() >= sweep_ns;
        applied = wanted;
        struct perf_request request = {0};
        if (request_count) { /* In order: a thread's later request names its newer signal. */
            request = requests[0];
            is_serving = true;
            memmove(requests, requests + 1, --request_count * sizeof *requests);
        }
        pthread_mutex_unlock(&lock);

        if (must_tend) {
            TABLE_FOR_EACH(struct timer, event, &events)
                tend(event, period_changed);
            breakpoints_sweep();
            sweep_ns = now_ns() + SWEEP_EVERY_NS;
        }
        if (request.host_serial && !request.is_for_breakpoints)
            serve(&request);
        else if (request.host_serial && (!refusal || !request.breakpoints[0]))
            breakpoints_serve(&request);
    }
    return NULL;
}

bool perf_events_request(const struct perf_request *request) {
    static bool is_started;
    if (!is_started) {
        is_started = true;
        pthread_t thread;
        int error = budget_start_thread(work, NULL, STACK_BYTES, &thread);
        if (error) /* Otherwise the thread may have stored a refusal already. */
            refusal = error;
    }
    pthread_mutex_lock(&lock);
    bool has_room = request_count < MOST_WAITING_REQUESTS;
    if (has_room)
        requests[request_count++] = *request;
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
    return has_room;
}

void perf_events_configure(int64_t period_ns, bool is_offered, int64_t fast_period_ns) {
    pthread_mutex_lock(&lock);
    wanted = (struct configuration){period_ns, fast_period_ns, is_offered};
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
}

bool perf_events_are_settled(void) {
    pthread_mutex_lock(&lock);
    bool is_settled = refusal || (!request_count && !is_serving);
    is_awaited |= !is_settled;
    pthread_mutex_unlock(&lock);
    return is_settled;
}

int perf_events_refusal(void) {
    return refusal;
}
