#include "cli/push/outbox.h"

#include <libiberty/libiberty.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/clock.h"
#include "cli/complain.h"

#define FIRST_PAUSE_NS (500 * MILLISECOND_NS)
#define LONGEST_PAUSE_NS (30 * SECOND_NS)
#define WHILE_OPEN INT64_MAX

struct outbox {
    struct ingest *ingest;
    size_t most_waiting, most_retries;
    pthread_t thread;
    bool is_failing; /* The thread's own, as is `stored`. */
    size_t stored;
    atomic_size_t dropped;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct upload *waiting; /* A ring. */
    size_t oldest, count;
    _Atomic int64_t deadline_ns;
};

static void drop(struct outbox *outbox, const struct upload *upload, const char *reason) {
    char began[32];
    struct tm parts;
    strftime(began, sizeof began, "%FT%TZ",
             gmtime_r(&(time_t){upload->from_ns / SECOND_NS}, &parts));
    complain("dropped %.1f s of %s from %s: %s",
             (double)(upload->until_ns - upload->from_ns) / SECOND_NS,
             kind_table[upload->kind].name, began, reason);
    outbox->dropped++;
    free(upload->pprof);
}

static struct upload pop(struct outbox *outbox) {
    struct upload upload = outbox->waiting[outbox->oldest];
    outbox->oldest = (outbox->oldest + 1) % outbox->most_waiting;
    outbox->count--;
    return upload;
}

/* Returns false, without waiting further, once the pause would end after the deadline. */
static bool pause_for(struct outbox *outbox, int64_t pause_ns) {
    int64_t until_ns = time_on(CLOCK_MONOTONIC) + pause_ns;
    struct timespec until = as_timespec(until_ns);
    pthread_mutex_lock(&outbox->lock);
    while (until_ns < outbox->deadline_ns &&
           !pthread_cond_clockwait(&outbox->changed, &outbox->lock, CLOCK_MONOTONIC, &until))
        continue;
    pthread_mutex_unlock(&outbox->lock);
    return until_ns < outbox->deadline_ns;
}

/* A fleet that failed together must not come back together. */
static int64_t with_jitter(int64_t pause_ns) {
    return pause_ns / 2 + time_on(CLOCK_MONOTONIC) / MICROSECOND_NS % 1000 * (pause_ns / 2000);
}

static void deliver(struct outbox *outbox, const struct upload *upload) {
    int64_t pause_ns = FIRST_PAUSE_NS;
    struct ingest_outcome outcome = {.problem = {"no time was left to send it"}};
    for (size_t retries = 0; time_on(CLOCK_MONOTONIC) < outbox->deadline_ns; retries++) {
        outcome = ingest_send(outbox->ingest, upload, &outbox->deadline_ns);
        if (outcome.is_stored || !outcome.may_retry || retries == outbox->most_retries)
            break;
        if (!outbox->is_failing)
            complain("cannot upload, and will try again: %s", outcome.problem.text);
        outbox->is_failing = true;
        int64_t own_ns = with_jitter(pause_ns);
        if (!pause_for(outbox, MAX(own_ns, outcome.retry_after_ns)))
            break;
        pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS);
    }
    if (!outcome.is_stored) {
        drop(outbox, upload, outcome.problem.text);
        return;
    }
    if (outbox->is_failing)
        complain("uploads work again");
    outbox->is_failing = false;
    outbox->stored++;
    free(upload->pprof);
}

static void *work(void *context) {
    struct outbox *outbox = context;
    pthread_mutex_lock(&outbox->lock);
    while (outbox->count || outbox->deadline_ns == WHILE_OPEN) {
        if (!outbox->count) {
            pthread_cond_wait(&outbox->changed, &outbox->lock);
            continue;
        }
        struct upload upload = pop(outbox);
        pthread_mutex_unlock(&outbox->lock);
        deliver(outbox, &upload);
        pthread_mutex_lock(&outbox->lock);
    }
    pthread_mutex_unlock(&outbox->lock);
    return NULL;
}

struct outbox *outbox_open(struct ingest *ingest, size_t most_waiting, size_t most_retries) {
    struct outbox *outbox = XNEW(struct outbox);
    *outbox = (struct outbox){.ingest = ingest,
                              .most_waiting = most_waiting,
                              .most_retries = most_retries,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .waiting = XNEWVEC(struct upload, most_waiting),
                              .deadline_ns = WHILE_OPEN};
    int error = pthread_create(&outbox->thread, NULL, work, outbox);
    if (!error)
        return outbox;
    complain("cannot start a thread: %s", strerror(error));
    free(outbox->waiting);
    free(outbox);
    return NULL;
}

void outbox_add(struct outbox *outbox, struct upload upload) {
    pthread_mutex_lock(&outbox->lock);
    if (outbox->count == outbox->most_waiting) {
        struct upload oldest = pop(outbox);
        drop(outbox, &oldest, "the queue is full");
    }
    outbox->waiting[(outbox->oldest + outbox->count++) % outbox->most_waiting] = upload;
    pthread_cond_signal(&outbox->changed);
    pthread_mutex_unlock(&outbox->lock);
}

bool outbox_close(struct outbox *outbox) {
    pthread_mutex_lock(&outbox->lock);
    outbox->deadline_ns = time_on(CLOCK_MONOTONIC) + OUTBOX_LAST_WAIT_S * SECOND_NS;
    pthread_cond_signal(&outbox->changed);
    pthread_mutex_unlock(&outbox->lock);
    pthread_join(outbox->thread, NULL);
    size_t dropped = outbox->dropped;
    complain("profiles uploaded: %zu; dropped: %zu", outbox->stored, dropped);
    free(outbox->waiting);
    free(outbox);
    return !dropped;
}
