#include "preload/collector/hosts/admission.h"

#include "preload/collector/base/listener.h"
#include "preload/collector/base/loop.h"
#include "preload/collector/base/run.h"
#include "preload/collector/hosts/roster.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_NS (10 * SECOND_NS)

enum { MOST_APPLICANTS = 256 };

static struct applicant {
    int64_t since_ns; /* 0 if this place is free. */
    int fd;
    pid_t pid;
} applicants[MOST_APPLICANTS];

static void dismiss(struct applicant *applicant) {
    loop_close(&applicant->fd);
    applicant->since_ns = 0;
}

/* Returns the first descriptor in the message, or -1, and closes any others. */
static int take_descriptor(struct msghdr *message) {
    const struct cmsghdr *rights = CMSG_FIRSTHDR(message);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return -1;
    int first = -1;
    for (size_t i = 0; CMSG_LEN((i + 1) * sizeof first) <= rights->cmsg_len; i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(rights) + i * sizeof fd, sizeof fd);
        if (i)
            close(fd);
        else
            first = fd;
    }
    return first;
}

static void hear(void *context) {
    struct applicant *applicant = context;
    struct join_message join;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&join, sizeof join},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(applicant->fd, &message, MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return;
    dismiss(applicant);
    int channel = size < 0 ? -1 : take_descriptor(&message);
    if (size == sizeof join && join.secret == run.address.secret && join.version == CHANNEL_VERSION)
        roster_admit(channel, &join, applicant->pid);
    else if (channel >= 0)
        close(channel);
}

/* With every place taken, the one that has been silent for longest makes way. */
static void accepted(int connection, struct ucred peer) {
    /* The images of one process must be admitted in order: each ends the one before it. */
    for (size_t i = 0; i < MOST_APPLICANTS; i++)
        if (applicants[i].since_ns && applicants[i].pid == peer.pid)
            hear(&applicants[i]);
    struct applicant *applicant = applicants;
    for (size_t i = 1; i < MOST_APPLICANTS && applicant->since_ns; i++)
        if (applicants[i].since_ns < applicant->since_ns)
            applicant = &applicants[i];
    if (applicant->since_ns)
        dismiss(applicant);
    *applicant = (struct applicant){now_ns(), connection, peer.pid};
    hear(applicant);
    if (applicant->since_ns)
        loop_watch(connection, EPOLLIN, hear, applicant);
}

static struct listener listener = {.accepted = accepted};

void admission_start(int listening_fd) {
    listener.fd = listening_fd;
    listener_watch(&listener);
}

void admission_tend(void) {
    listener_accept_all(&listener);
    for (struct applicant *applicant = applicants; applicant < applicants + MOST_APPLICANTS;
         applicant++) {
        if (applicant->since_ns)
            hear(applicant);
        if (applicant->since_ns && now_ns() - applicant->since_ns > PATIENCE_NS)
            dismiss(applicant);
    }
}

bool admission_is_busy(void) {
    for (size_t i = 0; i < MOST_APPLICANTS; i++)
        if (applicants[i].since_ns)
            return true;
    return false;
}

void admission_stop(void) {
    shutdown(listener.fd, SHUT_RD);
    admission_tend();
}
