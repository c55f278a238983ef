#include "cli/push/intervals.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/clock.h"
#include "cli/complain.h"
#include "cli/push/trimming.h"
#include "proto/format.h"
#include "proto/pprof_reader.h"

/* A fetch ends by itself when its successor is this late, so a stopped prof costs the collector no
 * more than a running one. */
#define LATEST_SUCCESSOR_NS (300 * SECOND_NS)

/* One fetch for each kind. An instant kind's is sent only when the round ends. */
struct round {
    struct pollfd fetches[KIND_COUNT + 1]; /* -1 for none. The last is stop_fd. */
    int64_t began_ns;                      /* Unix time. */
};

struct recording {
    const struct intervals *plan;
    uint64_t name;
    bool has_recorded, has_failed, is_over;
};

static int send_fetch(const struct recording *recording, enum kind kind) {
    const struct intervals *plan = recording->plan;
    int64_t duration_ns = kind_table[kind].is_instant ? 0 : plan->length_ns + LATEST_SUCCESSOR_NS;
    char *fetch = fetch_line(kind, duration_ns, plan->target.pid);
    char *line =
        formatted("%s name=push-%" PRIx64 "-%s", fetch, recording->name, kind_table[kind].name);
    int connection = target_send(&plan->target, line);
    free(line);
    free(fetch);
    return connection;
}

static void send_fetches(struct recording *recording, struct round *round, bool instant) {
    for (enum kind kind = 0; kind < KIND_COUNT && !recording->is_over; kind++) {
        if (kinds_have(recording->plan->kinds, kind) && kind_table[kind].is_instant == instant) {
            round->fetches[kind].fd = send_fetch(recording, kind);
            recording->is_over = round->fetches[kind].fd < 0;
        }
    }
}

static struct round begin_round(struct recording *recording) {
    struct round round = {.began_ns = time_on(CLOCK_REALTIME)};
    for (size_t i = 0; i <= KIND_COUNT; i++)
        round.fetches[i] =
            (struct pollfd){i < KIND_COUNT ? -1 : recording->plan->stop_fd, .events = POLLIN};
    send_fetches(recording, &round, false);
    return round;
}

/* A reply that comes unasked means that the target has ended, unless the fetch's time ran out. */
static void await_end(struct recording *recording, struct round *round, int64_t due_ns) {
    int64_t left_ns;
    do {
        left_ns = due_ns - time_on(CLOCK_MONOTONIC);
        struct timespec left = as_timespec(MAX(left_ns, 0));
        if (ppoll(round->fetches, KIND_COUNT + 1, &left, NULL) > 0) {
            bool is_overdue = time_on(CLOCK_MONOTONIC) - due_ns > LATEST_SUCCESSOR_NS / 2;
            recording->is_over = round->fetches[KIND_COUNT].revents || !is_overdue;
            return;
        }
    } while (left_ns > 0);
}

static void pass_on(struct recording *recording, const struct reply *reply, struct upload upload) {
    char *error = NULL;
    struct profile *profile = pprof_decode(reply->data, reply->data_size, &error);
    if (profile) {
        trim_for_upload(profile, recording->plan->series, &upload);
        outbox_add(recording->plan->outbox, upload);
    } else {
        complain("dropped an interval of %s: %s", kind_table[upload.kind].name, error);
        recording->has_failed = true;
    }
    profile_destroy(profile);
    free(error);
}

static void collect_round(struct recording *recording, struct round *round, int64_t ended_ns) {
    for (enum kind kind = 0; kind < KIND_COUNT && recording->is_over; kind++)
        if (round->fetches[kind].fd >= 0)
            shutdown(round->fetches[kind].fd, SHUT_WR);
    /* The collector does not wait long for a reader, so all are read before any is worked on. */
    struct reply replies[KIND_COUNT] = {0};
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        int connection = round->fetches[kind].fd;
        if (connection >= 0 && !target_receive(connection, &replies[kind])) {
            reply_clear(&replies[kind]);
            recording->has_failed = recording->is_over = true;
        }
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct reply *reply = &replies[kind];
        if (reply->data)
            pass_on(recording, reply, (struct upload){kind, round->began_ns, ended_ns, NULL, 0});
        /* A successor takes its predecessor's room, so it is refused only if no host is left. */
        if (reply->failed && !recording->has_recorded && !recording->has_failed) {
            reply_show(reply, stderr);
            recording->has_failed = true;
        }
        recording->is_over |= reply->failed;
        reply_clear(&replies[kind]);
    }
    recording->has_recorded = true;
}

bool intervals_record(const struct intervals *intervals) {
    /* Pids alone may be equal in two containers. */
    struct recording recording = {intervals, .name = time_on(CLOCK_REALTIME) ^ getpid()};
    int64_t due_ns = time_on(CLOCK_MONOTONIC);
    struct round round = begin_round(&recording);
    while (!recording.is_over) {
        due_ns += intervals->length_ns;
        if (due_ns < time_on(CLOCK_MONOTONIC)) /* Missed intervals are not made up for. */
            due_ns = time_on(CLOCK_MONOTONIC) + intervals->length_ns;
        await_end(&recording, &round, due_ns);
        if (recording.is_over)
            break;
        send_fetches(&recording, &round, true);
        struct round next = begin_round(&recording);
        collect_round(&recording, &round, next.began_ns);
        round = next;
    }
    collect_round(&recording, &round, time_on(CLOCK_REALTIME));
    return !recording.has_failed;
}
