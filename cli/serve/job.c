#include "cli/serve/job.h"

#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/serve/limits.h"
#include "proto/list.h"

#define COMPLAINT_PREFIX "prof: "

struct job {
    struct server *server;
    job_work *work;
    job_callback *done;
    void *context;
    pid_t pid; /* 0 while it waits; -1 if it could not be started, for the cause in `error`. */
    int error;
    int output_fd, complaints_fd;
    struct event *event;
    struct evbuffer *output;
    struct job *next;
};

static void start_waiting(struct server *server);

static _Noreturn void run_child(const struct job *job, int output_fd) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* The server finishes the requests under way when these reach its process group. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    dup2(output_fd, STDOUT_FILENO);
    dup2(job->complaints_fd, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    FILE *out = fdopen(STDOUT_FILENO, "w");
    _exit(out && job->work(job->context, out) && fflush(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Returns whether the work succeeded. */
static bool collect(struct job *job) {
    int status = -1;
    while (job->pid > 0 && waitpid(job->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    LIST_UNLINK(job->server->jobs, job);
    return status == 0;
}

static void destroy(struct job *job) {
    event_free(job->event);
    evbuffer_free(job->output);
    if (job->output_fd >= 0)
        close(job->output_fd);
    if (job->complaints_fd >= 0)
        close(job->complaints_fd);
    start_waiting(job->server);
    free(job);
}

static const char *explain_failure(const struct job *job, char *text, size_t size) {
    if (job->pid < 0) {
        snprintf(text, size, "cannot start a process for this request: %s", strerror(job->error));
        return text;
    }
    ssize_t length = pread(job->complaints_fd, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return strncmp(text, COMPLAINT_PREFIX, strlen(COMPLAINT_PREFIX))
               ? "the process for this request was killed, or took too long"
               : text + strlen(COMPLAINT_PREFIX);
}

static void on_event(int fd, short what, void *context) {
    struct job *job = context;
    if (what & EV_READ && evbuffer_read(job->output, fd, -1) > 0)
        return;
    if (what & EV_TIMEOUT && job->pid > 0)
        kill(job->pid, SIGKILL);
    char text[512];
    job->done(job->context, job->output,
              collect(job) ? NULL : explain_failure(job, text, sizeof text));
    destroy(job);
}

static void spawn(struct job *job) {
    int ends[2] = {-1, -1};
    job->complaints_fd = memfd_create("complaints", MFD_CLOEXEC);
    job->pid = job->complaints_fd < 0 || pipe2(ends, O_CLOEXEC) ? -1 : fork();
    job->error = errno;
    if (job->pid == 0)
        run_child(job, ends[1]);
    job->output_fd = ends[0];
    if (ends[1] >= 0)
        close(ends[1]);
    if (job->pid < 0) {
        event_active(job->event, EV_TIMEOUT, 0);
        return;
    }
    event_assign(job->event, job->server->base, job->output_fd, EV_READ | EV_PERSIST, on_event,
                 job);
    event_add(job->event, &(struct timeval){JOB_PATIENCE_S, 0});
}

/* Jobs start in the order of the list, so those that run are its first. */
static void start_waiting(struct server *server) {
    struct job *job = server->jobs;
    for (size_t i = 0; job && i < MOST_JOBS; i++, job = job->next)
        if (!job->pid)
            spawn(job);
}

struct job *job_start(struct server *server, job_work *work, job_callback *done, void *context) {
    struct job **link = &server->jobs;
    while (*link)
        link = &(*link)->next;
    struct job *job = *link = XNEW(struct job);
    *job = (struct job){.server = server,
                        .work = work,
                        .done = done,
                        .context = context,
                        .output_fd = -1,
                        .complaints_fd = -1,
                        .event = evtimer_new(server->base, on_event, job),
                        .output = evbuffer_new()};
    start_waiting(server);
    return job;
}

void job_abandon(struct job *job) {
    if (job->pid > 0)
        kill(job->pid, SIGKILL);
    collect(job);
    destroy(job);
}
