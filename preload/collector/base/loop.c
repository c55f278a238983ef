#include "preload/collector/base/loop.h"

#include "preload/collector/base/table.h"

#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

struct watch {
    int fd;
    void (*ready)(void *context);
    void *context;
};

static int epoll = -1, wake_event = -1;
static struct table watches;

int64_t clock_ns(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

void loop_wake(void) {
    eventfd_write(wake_event, 1);
}

static void clear_wake(void *unused) {
    (void)unused;
    eventfd_t count;
    eventfd_read(wake_event, &count);
}

bool loop_start(void) {
    watches = TABLE_OF(struct watch, fd);
    epoll = epoll_create1(EPOLL_CLOEXEC);
    wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    loop_watch(wake_event, EPOLLIN, clear_wake, NULL);
    return epoll >= 0 && wake_event >= 0;
}

void loop_watch(int fd, uint32_t events, void (*ready)(void *context), void *context) {
    bool is_new;
    *(struct watch *)table_add(&watches, &fd, &is_new) = (struct watch){fd, ready, context};
    epoll_ctl(epoll, is_new ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, fd,
              &(struct epoll_event){.events = events, .data.fd = fd});
}

void loop_close(int *fd) {
    struct watch *watch = table_find(&watches, fd);
    if (watch) {
        epoll_ctl(epoll, EPOLL_CTL_DEL, *fd, NULL);
        table_remove(&watches, watch);
    }
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void loop_wait_until(int64_t deadline_ns) {
    enum { BATCH = 64 };
    struct epoll_event events[BATCH];
    int64_t wait_ns = earlier(deadline_ns - now_ns(), SECOND_NS);
    int timeout_ms = wait_ns > 0 ? (int)((wait_ns - 1) / MILLISECOND_NS) + 1 : 0;
    int count = epoll_wait(epoll, events, BATCH, timeout_ms);
    for (int i = 0; i < count; i++) {
        /* An earlier event of this batch may have closed the descriptor. */
        int fd = events[i].data.fd;
        const struct watch *watch = table_find(&watches, &fd);
        if (watch)
            watch->ready(watch->context);
    }
}
